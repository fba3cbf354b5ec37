package e2e

import (
	"errors"
	"io"
	"net/http/httptrace"
	"strconv"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

const (
	queued      = v1.TurnState_TURN_STATE_QUEUED
	running     = v1.TurnState_TURN_STATE_RUNNING
	succeeded   = v1.TurnState_TURN_STATE_SUCCEEDED
	failed      = v1.TurnState_TURN_STATE_FAILED
	interrupted = v1.TurnState_TURN_STATE_INTERRUPTED
	suspended   = v1.TurnState_TURN_STATE_SUSPENDED
	holderLost  = v1.TurnState_TURN_STATE_HOLDER_LOST
)

var (
	// long is a lease or a wait that outlasts any scenario.
	long  = durationpb.New(10 * time.Minute)
	brief = durationpb.New(time.Millisecond)
)

// numbers returns texts that are JSON values too.
func numbers(from, through int) (texts []string) {
	for n := from; n <= through; n++ {
		texts = append(texts, strconv.Itoa(n))
	}
	return texts
}

// submission fills in the session and the agent.
func (p peer) submission(request *v1.SubmitRequest) *v1.SubmitRequest {
	request.SessionId, request.Agent = p.id, p.agent
	return request
}

func (p peer) submitWith(request *v1.SubmitRequest) (turnID string) {
	p.t.Helper()
	return call(p, p.Submit, p.submission(request)).GetTurn().GetTurnId()
}

func (p peer) submit(input string) (turnID string) {
	p.t.Helper()
	return p.submitWith(&v1.SubmitRequest{Input: input})
}

func (p peer) claimRequest() *v1.ClaimRequest {
	return &v1.ClaimRequest{SessionId: p.id, Agent: p.agent, Holder: "worker", Lease: long}
}

func (p peer) claim() string {
	p.t.Helper()
	return call(p, p.Claim, p.claimRequest()).GetClaim()
}

func (p peer) claimNextRequest(wait *durationpb.Duration) *v1.ClaimNextRequest {
	return &v1.ClaimNextRequest{Agent: p.agent, Holder: "worker", Lease: long, Wait: wait}
}

func (p peer) release(claim string) {
	p.t.Helper()
	call(p, p.Release, &v1.ReleaseRequest{Claim: claim})
}

// cutShort returns a peer whose renewals and heartbeats let the lease run out at once, by the database's clock.
// A lease that was short from the start could run out too early on a busy machine.
func (p peer) cutShort() peer {
	return p.tampered(func(e exchange) error {
		switch request := e.request.(type) {
		case *leasev1.ExtendRequest:
			request.Ttl = brief
		case *leasev1.ExtendWorkerRequest:
			request.Ttl = brief
		}
		return e.forward()
	})
}

// cutLease lets a claim run out, as if its worker had died.
func (p peer) cutLease(claim string) {
	p.t.Helper()
	p.cutShort().news(claim)
}

// expire is cutLease, and returns once the session has no holder.
func (p peer) expire(claim string) {
	p.t.Helper()
	p.cutLease(claim)
	p.eventually("the lease has run out", func() bool { return p.status().GetHolder() == "" })
}

// next returns nil if no turn waits.
func (p peer) next(claim string) *v1.Turn {
	p.t.Helper()
	return call(p, p.NextTurn, &v1.NextTurnRequest{Claim: claim}).GetTurn()
}

func (p peer) nextIs(claim, turnID string) *v1.Turn {
	p.t.Helper()
	turn := p.next(claim)
	p.must.Equal(turnID, turn.GetTurnId())
	p.must.Equal(running, turn.GetState())
	return turn
}

// startTurn leaves the session held, with a turn running.
func (p peer) startTurn() (claim, turnID string) {
	p.t.Helper()
	turnID, claim = p.submit("question"), p.claim()
	p.nextIs(claim, turnID)
	return claim, turnID
}

func (p peer) emit(claim, turnID string, events ...string) {
	p.t.Helper()
	call(p, p.Emit, &v1.EmitRequest{Claim: claim, TurnId: turnID, Events: events})
}

func (p peer) complete(claim, turnID string, messages ...string) {
	p.t.Helper()
	call(p, p.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Answer: "answer", Messages: messages})
}

// runAll completes every waiting turn, and returns their inputs in the order in which they ran.
func (p peer) runAll(claim string) (inputs []string) {
	p.t.Helper()
	for turn := p.next(claim); turn != nil; turn = p.next(claim) {
		inputs = append(inputs, turn.GetInput())
		p.complete(claim, turn.GetTurnId())
	}
	return inputs
}

func (p peer) append(claim string, messages ...string) *v1.SessionRecord {
	p.t.Helper()
	return call(p, p.Append, &v1.AppendRequest{Claim: claim, Messages: messages}).GetRecord()
}

func (p peer) interrupt(turnID string) *v1.Turn {
	p.t.Helper()
	return call(p, p.Interrupt, &v1.InterruptRequest{SessionId: p.id, TurnId: turnID}).GetTurn()
}

func (p peer) news(claim string) *v1.RenewResponse {
	p.t.Helper()
	return call(p, p.Renew, &v1.RenewRequest{Claim: claim})
}

func (p peer) delete() {
	p.t.Helper()
	call(p, p.DeleteRecord, &v1.DeleteRecordRequest{SessionId: p.id})
}

func (p peer) turn(turnID string) *v1.Turn {
	p.t.Helper()
	return call(p, p.GetTurn, &v1.GetTurnRequest{SessionId: p.id, TurnId: turnID}).GetTurn()
}

func (p peer) turnIs(turnID string, state v1.TurnState) *v1.Turn {
	p.t.Helper()
	turn := p.turn(turnID)
	p.must.Equal(state.String(), turn.GetState().String())
	return turn
}

func (p peer) parkOnTurn(turnID string) *future[*v1.GetTurnResponse] {
	p.t.Helper()
	return park(p, getTurnLastCall, p.GetTurn, &v1.GetTurnRequest{SessionId: p.id, TurnId: turnID, Wait: long})
}

func (p peer) turns() []*v1.Turn {
	p.t.Helper()
	return call(p, p.ListTurns, &v1.ListTurnsRequest{SessionId: p.id, PageSize: 1000}).GetTurns()
}

func (p peer) record() *v1.SessionRecord {
	p.t.Helper()
	return call(p, p.GetRecord, &v1.GetRecordRequest{SessionId: p.id}).GetRecord()
}

func (p peer) status() *v1.GetStatusResponse {
	p.t.Helper()
	return call(p, p.GetStatus, &v1.GetStatusRequest{SessionId: p.id})
}

func (p peer) transcript() []string {
	p.t.Helper()
	return p.read(new(v1.ReadTranscriptRequest))
}

// read follows the page tokens to the end.
func (p peer) read(request *v1.ReadTranscriptRequest) (messages []string) {
	p.t.Helper()
	request = proto.CloneOf(request)
	request.SessionId = p.id
	for {
		page := call(p, p.ReadTranscript, request)
		messages = append(messages, each(page.GetEntries(), (*v1.TranscriptEntry).GetMessage)...)
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			return messages
		}
	}
}

func (p peer) putTask(task *v1.Task) (taskID string) {
	p.t.Helper()
	task.TaskId, task.SessionId = unique("task"), p.id
	return call(p, p.PutTask, &v1.PutTaskRequest{Task: task}).GetTask().GetTaskId()
}

func (p peer) task(taskID string) *v1.Task {
	p.t.Helper()
	return call(p, p.GetTask, &v1.GetTaskRequest{TaskId: taskID}).GetTask()
}

func (p peer) tasks() []*v1.Task {
	p.t.Helper()
	return call(p, p.ListTasks, &v1.ListTasksRequest{SessionId: p.id}).GetTasks()
}

// A reader is an open Events stream.
type reader struct {
	v1.TurnServiceEventsClientStream
	p peer
}

func (p peer) follow(turnID, cursor string) reader {
	p.t.Helper()
	stream := call(p, p.Events, &v1.EventsRequest{SessionId: p.id, TurnId: turnID, Cursor: cursor})
	p.t.Cleanup(func() { _ = stream.Close() })
	return reader{stream, p}
}

// parkReader returns once the gateway has read what there is, which is when it sends the headers.
func (p peer) parkReader(turnID string) reader {
	p.t.Helper()
	looked := make(chan struct{})
	p.ctx = httptrace.WithClientTrace(p.ctx, &httptrace.ClientTrace{GotFirstResponseByte: sync.OnceFunc(func() { close(looked) })})
	r := p.follow(turnID, "")
	select {
	case <-looked:
	case <-p.ctx.Done():
		p.t.Fatal("the stream never read its events")
	}
	return r
}

func (r reader) take(n int) (events []*v1.EventsResponse) {
	r.p.t.Helper()
	for range n {
		event, err := r.Receive()
		r.p.must.NoError(err, "after %v", outline(events))
		events = append(events, event)
	}
	return events
}

// rest reads until the stream ends, which it must do without an error.
func (r reader) rest() (events []*v1.EventsResponse) {
	r.p.t.Helper()
	for {
		event, err := r.Receive()
		if errors.Is(err, io.EOF) {
			return events
		}
		r.p.must.NoError(err, "after %v", outline(events))
		events = append(events, event)
	}
}

func (r reader) refused(reason string) {
	r.p.t.Helper()
	_, err := r.Receive()
	r.p.hasReason(err, reason)
}

// How outline shows the events that carry no data.
const (
	startedMark = "<started>"
	evictMark   = "<evict>"
)

func resultMark(state v1.TurnState) string { return "<" + state.String() + ">" }

func outline(events []*v1.EventsResponse) []string {
	return each(events, func(event *v1.EventsResponse) string {
		switch event.GetKind() {
		case v1.EventKind_EVENT_KIND_TURN_STARTED:
			return startedMark
		case v1.EventKind_EVENT_KIND_TURN_RESULT:
			return resultMark(event.GetTurn().GetState())
		case v1.EventKind_EVENT_KIND_EVICT:
			return evictMark
		default:
			return event.GetData()
		}
	})
}

// story outlines the events of a turn that has ended or is about to.
func (p peer) story(turnID string) []string {
	p.t.Helper()
	return outline(p.follow(turnID, "").rest())
}
