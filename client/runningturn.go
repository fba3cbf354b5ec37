package client

import (
	"context"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// A Handler runs one turn and returns its answer. Handlers of different sessions
// run concurrently.
//
// If it returns nil, the turn's changes to the history, state, system prompt and values
// commit, and the turn is [TurnSucceeded], or [TurnSuspended] after
// [RunningTurn.Suspend]. If it returns an error or panics, the changes since the
// last checkpoint are dropped and the turn is [TurnFailed]. The reason is that of
// a [*StepError], [*sessionmodel.BudgetExceededError], [*Error] or [Reason] in the error,
// PANIC for a panic, and otherwise ERROR. A turn whose content sessiond refuses fails in
// the same way, with the refusal's reason. What a turn spent counts in every case.
// Once a wait has returned [ErrSuspended], the turn is [TurnSuspended] whatever the handler returns.
//
// Once ctx is cancelled, its [context.Cause] decides the outcome instead:
//
//   - [ErrInterrupted]: the turn is [TurnInterrupted]. Return the partial answer
//     and nil to commit the changes so far, or an error to drop them.
//   - [ErrDeadlineExceeded], [ErrWallClockExceeded]: the same, but the turn is [TurnFailed] with that reason.
//   - [ErrShutdown], [ErrLeaseLost], [ErrLeaseUnconfirmed]: nothing commits. The turn
//     is run again if it has an attempt left, and is otherwise [TurnHolderLost].
//
// There is one exception. If a handler returns nil and cannot have noticed
// [ErrLeaseUnconfirmed], its work is whole, and commits unless the session has been taken over.
// It cannot have noticed if neither it nor a derived context called Done, or got an error from Err.
type Handler func(ctx context.Context, turn *RunningTurn) (answer string, err error)

// A RunningTurn is what a [Handler] works with. Its methods are safe for concurrent
// use. Those that reach sessiond retry for as long as their context lives and the
// session is not lost, and fail with [ErrTurnNotRunning] once the handler has returned.
type RunningTurn struct {
	SessionID string
	// Owner is the session's end user, if it has one.
	Owner string
	ID    string
	// Input is the turn's, or for a durable handler that of the chain's first turn.
	Input string
	// Attempt counts the starts of this turn, from 1. Unless the handler is
	// durable, the history holds what earlier attempts checkpointed.
	Attempt int
	// Resumes is the id of the suspended turn that this one answers, if any.
	Resumes string
	// Unfinished lists the turns that have not succeeded since the last that did, oldest first, with
	// their input, what they streamed and their steps. Tell the model of them: the history may not.
	Unfinished []*UnfinishedTurn

	// History is the turn's working copy of the transcript. Nothing is added to it
	// for you, not even the input. Change it with Append, Replace and Truncate, and shorten it with [RunningTurn.Compact].
	History *sessionmodel.TranscriptBuffer
	// Budget tracks this turn against the session's override, or else the worker's
	// default. Only its wall clock stops the turn: record what you spend, and return the error of its Check.
	Budget *sessionmodel.BudgetTracker
	// Runtime is what [WorkerConfig.NewRuntime] made, or nil. It is borrowed: do not close it.
	Runtime any

	session   *LiveSession
	labels    map[string]string
	draft     *draft
	values    pendingValues
	events    *eventQueue
	suspended atomic.Bool
	chainID   string
	journal   journal
	usage     usageMeter
	steering  steering
	handling  context.Context // the handler's

	watchingSteps sync.Once // from the first wait that has no answer

	writing sync.Mutex // one record write at a time, since each names the version of the last
	active  *scope     // until the handler returns
}

// Record returns the session's record as last stored, with its totals and count of
// compaction failures. Its labels have the values that they had when the turn was submitted.
func (t *RunningTurn) Record() *SessionRecord { return t.session.recordWith(t.labels) }

// Title reads the session's title anew. That of [RunningTurn.Record] may lack a rename since the last turn.
func (t *RunningTurn) Title(ctx context.Context) (string, error) {
	reply, err := persistWhileActive(ctx, t, t.session.worker.client.records.GetRecord, &sessionv1.GetRecordRequest{SessionId: t.SessionID})
	return reply.GetRecord().GetTitle(), err
}

// SetTitle renames the session at once, whatever becomes of the turn. A title is at most 1 KiB.
func (t *RunningTurn) SetTitle(ctx context.Context, title string) error {
	reply, err := persistWhileActive(ctx, t, t.session.worker.client.records.UpdateRecord,
		&sessionv1.UpdateRecordRequest{SessionId: t.SessionID, Title: new(validText(title))})
	if err == nil {
		t.session.stored.setTitle(reply.GetRecord().GetTitle())
	}
	return err
}

// persistWhileActive is persist for a handler's call that shows no claim.
func persistWhileActive[Request proto.Message, Reply any](ctx context.Context, t *RunningTurn, rpc method[Request, Reply], request Request) (reply Reply, _ error) {
	if err := context.Cause(t.active); err != nil {
		return reply, err
	}
	calling := newScopeUntil(ctx, t.active)
	defer calling.cancel(nil)
	return persist(calling, t.session.worker.client, rpc, request)
}

// State returns the agent's own text for this session, which sessiond only stores.
func (t *RunningTurn) State() string { return t.draft.text(&t.draft.state) }

// SetState changes the state, to be stored with the next checkpoint or the commit.
func (t *RunningTurn) SetState(state string) { t.draft.setText(&t.draft.state, state) }

// SystemPrompt returns the session's system prompt.
func (t *RunningTurn) SystemPrompt() string { return t.draft.text(&t.draft.systemPrompt) }

// SetSystemPrompt changes the system prompt, to be stored with the next checkpoint or the commit.
func (t *RunningTurn) SetSystemPrompt(prompt string) {
	t.draft.setText(&t.draft.systemPrompt, validText(prompt))
}

// Suspend makes the turn end [TurnSuspended] when the handler returns nil. It then
// waits, holding no worker, for a [Submission] that resumes it. Ask the question
// in the answer, and keep what the next turn needs with [RunningTurn.SetState].
// A durable handler uses [RunningTurn.Ask] instead.
func (t *RunningTurn) Suspend() { t.suspended.Store(true) }

// Emit sends readers an event: text of up to 4 MiB. A character that it ends in the middle
// of goes with the next event, and other bytes that are not UTF-8 become U+FFFD.
// Events go out in order and in batches, all before the turn's result. Emit blocks only while several
// megabytes are waiting. If sessiond refuses a batch, later calls return that
// error and the turn fails with it, so that no reader misses events unawares. But if
// sessiond has lost earlier events, the worker logs a warning, drops the rest and commits as usual.
func (t *RunningTurn) Emit(ctx context.Context, event string) error {
	return t.events.emit(ctx, event)
}
