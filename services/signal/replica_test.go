package signal_test

import (
	"context"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"github.com/stretchr/testify/require"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/signal"
)

// patience bounds a wait for something that must happen.
const patience = 2 * time.Minute

// replica is one replica of the service, aimed at one generation of one session.
type replica struct {
	t          testing.TB
	rpc        signalv1.SignalServiceClient
	host       service.Host
	url        string
	key        string
	generation int64
}

// start runs a replica whose own sweeper stays out of the way, unless a tweak says otherwise.
func start(t testing.TB, url string, tweaks ...func(*signal.Config)) replica {
	t.Helper()
	config := servicetest.Defaults[signal.Config](t)
	config.ExpiryInterval = time.Hour
	for _, tweak := range tweaks {
		tweak(&config)
	}
	r := replica{t: t, url: url, key: "s"}
	definition := signal.Define(config)
	mount := definition.Mount
	definition.Mount = func(host service.Host) error {
		r.host = host
		return mount(host)
	}
	client := servicetest.Start(t, definition, url)
	r.rpc = signalv1.NewSignalServiceClient(client)
	return r
}

func onEachBackend(t *testing.T, test func(*testing.T, replica), tweaks ...func(*signal.Config)) {
	t.Helper()
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) { test(t, start(t, url, tweaks...)) })
}

func (r replica) session(key string) replica {
	r.key = key
	return r
}

func (r replica) inGeneration(generation int64) replica {
	r.generation = generation
	return r
}

// keyOf has its top bit set, which a signed column must keep.
func keyOf(run int64) uint64 { return 1<<63 | uint64(run) }

func (r replica) run(turnID string, number int64) *signalv1.Run {
	return &signalv1.Run{Generation: r.generation, TurnId: turnID, Attempt: 1, Number: number}
}

func (r replica) openRequest(turnID string, run int64) *signalv1.OpenRunRequest {
	return &signalv1.OpenRunRequest{SessionKey: r.key, Run: r.run(turnID, run), RunKey: keyOf(run)}
}

func (r replica) open(turnID string, run int64) {
	r.t.Helper()
	res, err := r.rpc.OpenRun(r.t.Context(), r.openRequest(turnID, run))
	require.NoError(r.t, err)
	require.Nil(r.t, res.GetBehind())
}

func (r replica) closeRun(turnID string, run int64) {
	r.t.Helper()
	_, err := r.rpc.CloseRun(r.t.Context(), &signalv1.CloseRunRequest{SessionKey: r.key, Run: r.run(turnID, run)})
	require.NoError(r.t, err)
}

func (r replica) publication(run int64, seq *int64, events ...string) *signalv1.Publication {
	return &signalv1.Publication{SessionKey: r.key, RunKey: keyOf(run), Seq: seq, Events: events}
}

// publishSet returns the reason of each refusal.
func (r replica) publishSet(publications ...*signalv1.Publication) (map[int32]string, error) {
	res, err := r.rpc.Publish(r.t.Context(), &signalv1.PublishRequest{Publications: publications})
	reasons := map[int32]string{}
	for i, refusal := range res.GetRefusals() {
		reasons[i] = refusal.GetReason()
	}
	return reasons, err
}

// tryEmit publishes to a run without opening it, and returns a refusal as an error.
func (r replica) tryEmit(run int64, seq *int64, events ...string) error {
	reasons, err := r.publishSet(r.publication(run, seq, events...))
	if reason, refused := reasons[0]; refused {
		return fault.Reason{Name: reason, Code: map[string]connect.Code{
			fault.SeqGap.Name: fault.SeqGap.Code, fault.TurnNotRunning.Name: fault.TurnNotRunning.Code,
		}[reason]}.Errorf("refused")
	}
	return err
}

// tryPublish opens the run, and then publishes the events if there are any.
func (r replica) tryPublish(turnID string, run int64, seq *int64, events ...string) error {
	if _, err := r.rpc.OpenRun(r.t.Context(), r.openRequest(turnID, run)); err != nil || len(events) == 0 {
		return err
	}
	return r.tryEmit(run, seq, events...)
}

func (r replica) publish(turnID string, run int64, events ...string) {
	r.t.Helper()
	require.NoError(r.t, r.tryPublish(turnID, run, nil, events...))
}

func (r replica) publishAt(turnID string, run, seq int64, events ...string) {
	r.t.Helper()
	require.NoError(r.t, r.tryPublish(turnID, run, &seq, events...))
}

func (r replica) endRequest(turnID string, run, ending int64) *signalv1.PublishResultRequest {
	return &signalv1.PublishResultRequest{
		SessionKey: r.key, Generation: r.generation, RunNumber: run, EndingNumber: ending, Turn: &sessionv1.Turn{TurnId: turnID},
	}
}

func (r replica) end(turnID string, run, ending int64) {
	r.t.Helper()
	_, err := r.rpc.PublishResult(r.t.Context(), r.endRequest(turnID, run, ending))
	require.NoError(r.t, err)
}

func (r replica) evict() {
	r.t.Helper()
	_, err := r.rpc.Evict(r.t.Context(), &signalv1.EvictRequest{SessionKey: r.key, Generation: r.generation})
	require.NoError(r.t, err)
}

func (r replica) tryRead(after *signalv1.Position, turnID string) (*signalv1.ReadResponse, error) {
	return r.rpc.Read(r.t.Context(), r.readRequest(after, turnID))
}

func (r replica) read(after *signalv1.Position, turnID string) *signalv1.ReadResponse {
	r.t.Helper()
	page, err := r.tryRead(after, turnID)
	require.NoError(r.t, err)
	return page
}

func (r replica) readRequest(after *signalv1.Position, turnID string) *signalv1.ReadRequest {
	return &signalv1.ReadRequest{SessionKey: r.key, After: after, TurnId: turnID}
}

func (r replica) readMany(maxBytes int32, reads ...*signalv1.ReadRequest) []*signalv1.ReadResponse {
	r.t.Helper()
	res, err := r.rpc.ReadMany(r.t.Context(), &signalv1.ReadManyRequest{Reads: reads, MaxBytes: maxBytes})
	require.NoError(r.t, err)
	require.Len(r.t, res.GetPages(), len(reads))
	return res.GetPages()
}

// readAll follows pages to the end of the stream.
func (r replica) readAll(after *signalv1.Position, turnID string) (events []*signalv1.Event, end *signalv1.Position) {
	r.t.Helper()
	for {
		page := r.read(after, turnID)
		events, after = append(events, page.GetEvents()...), page.GetNext()
		if !page.GetMore() {
			return events, after
		}
	}
}

func (r replica) cursor() *signalv1.Position {
	r.t.Helper()
	_, end := r.readAll(nil, "")
	return end
}

func (r replica) requireKept(want ...string) {
	r.t.Helper()
	r.requireRead(nil, "", want...)
}

func (r replica) requireRead(after *signalv1.Position, turnID string, want ...string) {
	r.t.Helper()
	events, _ := r.readAll(after, turnID)
	require.Equal(r.t, want, outline(events))
}

func (r replica) requireExpired(after *signalv1.Position, turnID string) {
	r.t.Helper()
	_, err := r.tryRead(after, turnID)
	servicetest.RequireReason(r.t, fault.CursorExpired, err)
}

// outline gives DATA as its text, and other events as "start T", "end T" and "evict".
func outline(events []*signalv1.Event) (lines []string) {
	for _, event := range events {
		lines = append(lines, map[sessionv1.EventKind]string{
			sessionv1.EventKind_EVENT_KIND_TURN_STARTED: "start " + event.GetTurnId(),
			sessionv1.EventKind_EVENT_KIND_DATA:         event.GetData(),
			sessionv1.EventKind_EVENT_KIND_TURN_RESULT:  "end " + event.GetTurnId(),
			sessionv1.EventKind_EVENT_KIND_EVICT:        "evict",
		}[event.GetKind()])
	}
	return lines
}

func eventBell(key string) *signalv1.Bell {
	return &signalv1.Bell{Kind: signalv1.BellKind_BELL_KIND_EVENT, Key: key, Origin: 7, WorkerKey: key, ClaimId: 9}
}

func (r replica) ring(keys ...string) {
	r.t.Helper()
	req := new(signalv1.RingRequest)
	for _, key := range keys {
		req.Bells = append(req.Bells, eventBell(key))
	}
	_, err := r.rpc.Ring(r.t.Context(), req)
	require.NoError(r.t, err)
}

type watcher struct {
	t      testing.TB
	stream signalv1.SignalServiceWatchClientStream
}

// watch returns a Watch stream, past its first message.
func (r replica) watch() watcher {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	r.t.Cleanup(cancel)
	stream, err := r.rpc.Watch(ctx, &signalv1.WatchRequest{})
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = stream.Close() })
	w := watcher{r.t, stream}
	require.True(r.t, w.next().GetMissed(), "the first message")
	return w
}

func (w watcher) next() *signalv1.WatchResponse {
	w.t.Helper()
	batch, err := w.stream.Receive()
	require.NoError(w.t, err)
	return batch
}

// keysThrough returns the keys of the bells up to and including the one for last.
func (w watcher) keysThrough(last string) (keys []string) {
	w.t.Helper()
	for {
		for _, bell := range w.next().GetBells() {
			require.Equal(w.t, eventBell(bell.GetKey()).String(), bell.String())
			if keys = append(keys, bell.GetKey()); bell.GetKey() == last {
				return keys
			}
		}
	}
}

func (w watcher) awaitMissed() {
	w.t.Helper()
	for missed := false; !missed; {
		missed = w.next().GetMissed()
	}
}
