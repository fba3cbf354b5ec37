package workload

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// A holding is one claim. Its worker never checks its own lease: it writes until the server refuses.
type holding struct {
	*slot
	claim  string
	lease  time.Duration
	record *v1.SessionRecord
	// news has the latest that Renew has told, and is closed when the renewing ends.
	news         chan *v1.RenewResponse
	stopRenewing context.CancelFunc
	// nextEmit is what the last turn would have emitted next.
	nextEmit *v1.EmitRequest
}

// A started is the reply of a call that may have started a turn.
type started interface {
	GetTurn() *v1.Turn
	GetRun() string
}

// serve runs the turn that came with the claim, or begins one if it is told to, and then runs those that are queued.
func (h *holding) serve(ctx context.Context, first started, begin bool) {
	h.startRenewing(ctx)
	defer func() { h.stopRenewing() }()

	if begin {
		first, _ = stutter(ctx, h.dice, h.BeginTurn, &v1.BeginTurnRequest{Claim: h.claim, Input: h.text(), IdempotencyKey: h.id(), Durable: h.durable})
	}
	goOn := first.GetTurn() == nil || first.GetTurn().GetEndedAt() != nil || h.run(ctx, first)
	for goOn {
		request := &v1.NextTurnRequest{Claim: h.claim, Wait: durationpb.New(h.upTo(60 * time.Millisecond)), Durable: h.durable}
		if h.percent(20) {
			request.KnownVersion = new(int64(-1))
		}
		reply, _ := stutter(ctx, h.dice, h.NextTurn, request)
		goOn = reply.GetTurn() != nil && h.run(ctx, reply) && !h.percent(10)
	}

	// These writes carry no condition, so only the claim can stop them.
	late := &v1.AppendRequest{Claim: h.claim, Messages: []string{h.message()}, WriteId: h.id()}
	n := h.IntN(100)
	if n < 30 {
		go func() { _, _ = once(ctx, h.Append, late) }()
		sleep(ctx, h.upTo(30*time.Millisecond))
	}
	if n == 50 {
		_, _ = once(ctx, h.foreign.Append, late)
	}
	_, _ = stutter(ctx, h.dice, h.Release, &v1.ReleaseRequest{Claim: h.claim, Requeue: h.percent(70)})
	if n >= 80 && h.nextEmit != nil {
		_, _ = once(ctx, h.emitAsWorker, h.nextEmit)
	}
	if n >= 98 {
		_, _ = once(ctx, h.Reclaim, &v1.ReclaimRequest{Claim: h.claim})
	}
	if n >= 95 {
		_, _ = once(ctx, h.Append, late)
		_, _ = once(ctx, h.Renew, &v1.RenewRequest{Claim: h.claim})
	}
}

func (h *holding) startRenewing(ctx context.Context) {
	ctx, h.stopRenewing = context.WithCancel(ctx)
	h.news = make(chan *v1.RenewResponse, 1)
	go h.renew(ctx, h.news)
}

func (h *holding) renew(ctx context.Context, news chan *v1.RenewResponse) {
	defer close(news)
	for heard := ""; ; {
		reply, err := insist(ctx, h.Renew, &v1.RenewRequest{Claim: h.claim, Heard: heard, Wait: durationpb.New(h.lease / 3)})
		if err != nil {
			return
		}
		select {
		case <-news:
		default:
		}
		news <- reply
		heard = reply.GetNews()
	}
}

// reclaim reports whether the worker has tried to get its claim back after an error, and has succeeded.
func (h *holding) reclaim(ctx context.Context, cause error) bool {
	if !fault.LeaseLost.Is(cause) || h.percent(20) {
		return false
	}
	if _, err := stutter(ctx, h.dice, h.Reclaim, &v1.ReclaimRequest{Claim: h.claim}); err != nil {
		return false
	}
	h.stopRenewing()
	h.startRenewing(ctx)
	return true
}

// mayHang now and then stalls until the lease has run out. The worker then carries on.
func (h *holding) mayHang(ctx context.Context) {
	if h.percent(1) {
		h.stopRenewing()
		sleep(ctx, h.lease*3/4+h.upTo(h.lease/2))
	}
}

// stream emits a few events at once, or many over some time.
func (h *holding) stream(ctx context.Context, turnID string) {
	next := func(seq int64) *v1.EmitRequest {
		return &v1.EmitRequest{Claim: h.claim, TurnId: turnID, Events: several(1+h.IntN(3), h.text), Seq: new(seq)}
	}
	h.nextEmit = next(h.Int64N(2))
	emit := oneOf(h.dice, h.Emit, h.emitAsWorker)
	for _, gap := range h.gaps() {
		sleep(ctx, 3*gap)
		if _, err := stutter(ctx, h.dice, emit, h.nextEmit); err == nil {
			h.nextEmit = next(h.nextEmit.GetSeq() + int64(len(h.nextEmit.GetEvents())))
		} else if !h.reclaim(ctx, err) {
			return
		}
	}
}

// run reports whether the turn was committed.
func (h *holding) run(ctx context.Context, start started) bool {
	turn, id := start.GetTurn(), start.GetTurn().GetTurnId()
	h.mayHang(ctx)
	h.stream(ctx, id)
	var used []string
	if h.percent(70) {
		used = h.takeInput(ctx, id)
	}
	// A handler that is not durable gets no input when it is resumed.
	agent, goOn := isAgent(turn.GetInput()) || len(turn.GetAnswers()) > 0, true
	var waits []*v1.Wait
	if agent {
		waits, goOn = h.takeSteps(ctx, turn)
	}
	h.mayHang(ctx)
	if h.checkpoint(ctx, id); !goOn || h.percent(3) {
		return false
	}

	request := &v1.CompleteTurnRequest{
		Claim: h.claim, TurnId: id, Answer: h.text(), Messages: several(h.IntN(3), h.message), State: new(h.text()),
		Usage: &v1.Usage{TotalTokens: 1 + h.Int64N(1000)}, Run: oneOf(h.dice, "", start.GetRun()), Release: h.percent(5), UsedTurnIds: used,
	}
	if h.percent(30) {
		request.Events, request.Seq = h.nextEmit.GetEvents(), h.nextEmit.Seq
	}
	switch n := h.IntN(100); {
	case isEndless(turn.GetInput()):
		if !h.awaitInterrupt(id) {
			return false
		}
		request.Outcome = v1.TurnState_TURN_STATE_INTERRUPTED
	case n < 5 || (agent && n < 15):
		request.Outcome, request.Error = v1.TurnState_TURN_STATE_FAILED, &v1.TurnError{Reason: "BROKEN", Message: h.text()}
	case n < 15 || waits != nil:
		request.Outcome, request.Waits = v1.TurnState_TURN_STATE_SUSPENDED, waits
	case n < 20:
		request.Keep = h.someOfTheMessages()
	}
	return write(ctx, h, h.CompleteTurn, request)
}

func (h *holding) awaitInterrupt(turnID string) bool {
	for news := range h.news {
		if news.GetInterruptTurnId() == turnID {
			return true
		}
	}
	return false
}

func (h *holding) someOfTheMessages() *int32 { return new(h.Int32N(h.record.GetMessageCount() + 1)) }

func (h *holding) checkpoint(ctx context.Context, turnID string) {
	version, id := new(h.record.GetVersion()), h.id()
	switch n := h.IntN(100); {
	case n < 12:
		write(ctx, h, h.Append, &v1.AppendRequest{Claim: h.claim, IfVersion: version, WriteId: id, TurnId: turnID, Messages: several(2, h.message), State: new(h.text())})
	case n < 15:
		write(ctx, h, h.Rewrite, &v1.RewriteRequest{
			Claim: h.claim, IfVersion: version, WriteId: id, Keep: h.someOfTheMessages(), Messages: several(1, h.message), SystemPrompt: new(h.text()),
		})
	case n < 17:
		write(ctx, h, h.IncrementCompactionFailures, &v1.IncrementCompactionFailuresRequest{Claim: h.claim, IfVersion: version, WriteId: id})
	case n < 18:
		write(ctx, h, h.ResetCompactionFailures, &v1.ResetCompactionFailuresRequest{Claim: h.claim, IfVersion: version, WriteId: id})
	case n < 19:
		write(ctx, h, h.SetTotalsAndBudgetOverride, &v1.SetTotalsAndBudgetOverrideRequest{
			Claim: h.claim, IfVersion: version, WriteId: id, Totals: &v1.SessionTotals{TurnCount: h.Int64N(100), TotalTokens: h.Int64N(1000)},
		})
	}
}

func write[Q proto.Message, R interface{ GetRecord() *v1.SessionRecord }](ctx context.Context, h *holding, method rpc[Q, R], request Q) bool {
	reply, err := stutter(ctx, h.dice, method, request)
	if h.reclaim(ctx, err) {
		reply, err = stutter(ctx, h.dice, method, request)
	}
	if err == nil {
		h.record = reply.GetRecord()
	}
	return err == nil
}
