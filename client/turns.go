package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"iter"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// A Submission is input for a session. Agent is required.
type Submission struct {
	// SessionID may be left out if there is an owner. It then derives from the owner and the
	// idempotency key, and the turn tells it. With a user token, only that starts a session.
	SessionID string
	// Agent names the workers that serve the session. The first submission binds it.
	Agent string
	Input string

	// Owner is the end user of a session that this creates. If the session has another, or none,
	// the error is [ErrOwnerMismatch]. A user token's is its own.
	Owner string
	// Title is for a session that this creates.
	Title string

	// IdempotencyKey makes the same submission, sent again, the same turn. Without
	// one the client makes up a key, which covers its own retries but not yours.
	IdempotencyKey string
	Priority       Priority
	OnBusy         OnBusy
	// MaxAttempts is how many times the turn may be started if its workers die.
	// 0 means 1, or 3 for a durable handler.
	MaxAttempts int32
	// Labels are set on the session. Its other labels stay.
	Labels map[string]string
	// MustExist fails with [ErrSessionNotFound] instead of creating the session.
	MustExist bool
	// Resumes is the id of the turn, ended by [RunningTurn.Suspend], that this input answers.
	Resumes string

	// NotBefore is when the turn joins the queue. Until then it does not make the session busy.
	NotBefore time.Time
	// Timeout fails the turn with [ErrDeadlineExceeded] once it has run for so long. Time in the queue
	// and in waits does not count, and each later turn of its chain has as long.
	Timeout time.Duration
	// Follow makes [Client.SubmitAndWait] go on as [Client.Follow] does.
	Follow Follow
}

// Submit queues a turn and returns without waiting for it. From then on the turn
// reaches exactly one final state, whatever becomes of this process.
func (c *Client) Submit(ctx context.Context, s Submission) (*Turn, error) {
	return c.submit(ctx, s, nil)
}

// SubmitAndWait is [Client.Submit] and then [Client.Wait], in one round trip if
// the turn is short. Cancelling ctx does not stop the turn.
func (c *Client) SubmitAndWait(ctx context.Context, s Submission) (*Turn, error) {
	turn, err := c.submit(ctx, s, c.park())
	// A user token may see none of a suspended turn's waits.
	leadsOn := turn.GetState() == TurnSuspended || turn.GetContinuedBy() != "" || turn.GetJoined() != ""
	if err != nil || hasEnded(turn) && (s.Follow == 0 || !leadsOn) {
		return turn, err
	}
	return c.Follow(ctx, turn.GetSessionId(), turn.GetTurnId(), s.Follow)
}

func (c *Client) submit(ctx context.Context, s Submission, wait *durationpb.Duration) (*Turn, error) {
	request := &sessionv1.SubmitRequest{
		SessionId:      s.SessionID,
		Agent:          s.Agent,
		Input:          s.Input,
		IdempotencyKey: cmp.Or(s.IdempotencyKey, rand.Text()),
		Priority:       s.Priority,
		OnBusy:         s.OnBusy,
		MaxAttempts:    s.MaxAttempts,
		Labels:         s.Labels,
		MustExist:      s.MustExist,
		Resumes:        s.Resumes,
		Wait:           wait,
		Owner:          s.Owner,
		Title:          s.Title,
		NotBefore:      optionalTime(s.NotBefore),
		Timeout:        optionalDuration(s.Timeout),
	}
	reply, err := call(ctx, c, c.turns.Submit, request)
	return reply.GetTurn(), err
}

func optionalTime(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

func optionalDuration(d time.Duration) *durationpb.Duration {
	if d == 0 {
		return nil
	}
	return durationpb.New(d)
}

// A RetryOption changes what [Client.Retry] sends.
type RetryOption func(*sessionv1.SubmitRequest)

// WithIdempotencyKey makes the same retry, sent again, the same turn, as in a [Submission].
func WithIdempotencyKey(key string) RetryOption {
	return func(request *sessionv1.SubmitRequest) {
		request.IdempotencyKey = cmp.Or(key, request.GetIdempotencyKey())
	}
}

// Retry queues a turn that runs another again, with its input and its steps, ahead of the queue. That one must have failed, been
// interrupted or lost its worker, and be the last that started. Otherwise, or if it has been retried, the error is [ErrNotRetryable].
func (c *Client) Retry(ctx context.Context, sessionID, turnID string, options ...RetryOption) (*Turn, error) {
	request := &sessionv1.SubmitRequest{SessionId: sessionID, Retries: turnID, IdempotencyKey: rand.Text()}
	for _, option := range options {
		option(request)
	}
	reply, err := call(ctx, c, c.turns.Submit, request)
	return reply.GetTurn(), err
}

// Wait returns the turn once it has ended, in whichever final state.
func (c *Client) Wait(ctx context.Context, sessionID, turnID string) (*Turn, error) {
	return c.Follow(ctx, sessionID, turnID, 0)
}

// Follow is [Client.Wait] for a turn and those that follow from it. It returns the last of them.
func (c *Client) Follow(ctx context.Context, sessionID, turnID string, follow Follow) (*Turn, error) {
	for {
		sent := time.Now()
		reply, err := call(ctx, c, c.turns.GetTurn, &sessionv1.GetTurnRequest{SessionId: sessionID, TurnId: turnID, Wait: c.park(), Follow: follow})
		if err != nil || reply.GetFollowed() || follow == 0 && hasEnded(reply.GetTurn()) {
			return reply.GetTurn(), err
		}
		turnID = reply.GetTurn().GetTurnId()
		pace(ctx, sent)
	}
}

// GetTurn returns the turn as it is now.
func (c *Client) GetTurn(ctx context.Context, sessionID, turnID string) (*Turn, error) {
	reply, err := call(ctx, c, c.turns.GetTurn, &sessionv1.GetTurnRequest{SessionId: sessionID, TurnId: turnID})
	return reply.GetTurn(), err
}

// A TurnFilter narrows [Client.ListTurns]. The zero value lists all.
type TurnFilter struct {
	State TurnState
}

// ListTurns yields the session's turns, oldest first. An error ends the sequence.
func (c *Client) ListTurns(ctx context.Context, sessionID string, filter TurnFilter) iter.Seq2[*Turn, error] {
	return paged(func(token string) ([]*Turn, string, error) {
		if sessionID == "" { // which the API takes for all sessions
			return nil, "", refusal(fault.InvalidField, "sessionId is empty")
		}
		reply, err := call(ctx, c, c.turns.ListTurns, &sessionv1.ListTurnsRequest{SessionId: sessionID, State: filter.State, PageToken: token})
		return reply.GetTurns(), reply.GetNextPageToken(), err
	})
}

// A TenantTurnFilter narrows [Client.ListTenantTurns]. The zero value lists all.
type TenantTurnFilter struct {
	State TurnState
	Agent string
	// Owner selects an end user's turns, with those of their sub-agents.
	Owner string
	// Waiting selects the turns that have an open wait.
	Waiting bool
	// Since and Until select the turns created at or after the one, and before the other.
	Since, Until time.Time
	// Brief leaves out each turn's input, answer, error, partial and waits.
	Brief bool
	// PageSize is how many turns one call fetches. The default is 100.
	PageSize int32
}

// ListTenantTurns yields the turns of all sessions, newest first, each with its session's
// agent and owner. An error ends the sequence.
func (c *Client) ListTenantTurns(ctx context.Context, filter TenantTurnFilter) iter.Seq2[*Turn, error] {
	return paged(func(token string) ([]*Turn, string, error) {
		reply, err := call(ctx, c, c.turns.ListTurns, &sessionv1.ListTurnsRequest{
			State: filter.State, Agent: filter.Agent, Owner: filter.Owner, Waiting: filter.Waiting,
			Since: optionalTime(filter.Since), Until: optionalTime(filter.Until), Brief: filter.Brief, PageSize: filter.PageSize, PageToken: token,
		})
		return reply.GetTurns(), reply.GetNextPageToken(), err
	})
}

// ListSteps yields the steps and ended waits of a turn's chain, in the order in which
// they were first stored. An error ends the sequence.
func (c *Client) ListSteps(ctx context.Context, sessionID, turnID string) iter.Seq2[*Step, error] {
	return paged(func(token string) ([]*Step, string, error) {
		reply, err := call(ctx, c, c.turns.ListSteps, &sessionv1.ListStepsRequest{SessionId: sessionID, TurnId: turnID, PageToken: token})
		return reply.GetSteps(), reply.GetNextPageToken(), err
	})
}

// Interrupt stops a turn's chain. It ends a queued turn, cancels open waits, or asks the worker of
// a running turn to stop, and returns the chain's latest turn without waiting for that. An empty
// turnID means the chain that is running or waiting now; if there is none, the result is nil.
func (c *Client) Interrupt(ctx context.Context, sessionID, turnID string) (*Turn, error) {
	window := c.retryWindow
	if turnID == "" {
		// Resolved once, so that a retry cannot hit the turn that runs next.
		status, err := c.GetStatus(ctx, sessionID)
		turnID = cmp.Or(status.GetRunningTurn(), status.GetWaitingTurn()).GetTurnId()
		if err != nil || turnID == "" && status.GetQueueDepth() == 0 {
			return nil, err
		} else if turnID == "" {
			window = fixedWindow(0) // A queued turn may resume a chain. With no id to name, the call is made only once.
		}
	}
	reply, err := callWithin(ctx, c, window, c.turns.Interrupt, &sessionv1.InterruptRequest{SessionId: sessionID, TurnId: turnID})
	return reply.GetTurn(), err
}

// InterruptAll is [Client.Interrupt] without a turn id, and also ends the queued turns, apart from
// those whose time has not come. It returns them oldest first, with their input.
func (c *Client) InterruptAll(ctx context.Context, sessionID string) (stopped *Turn, queued []*Turn, _ error) {
	reply, err := call(ctx, c, c.turns.Interrupt, &sessionv1.InterruptRequest{SessionId: sessionID, Queued: true, RequestId: rand.Text()})
	return reply.GetTurn(), reply.GetTurns(), err
}

// Reopen takes back the answers that a queued turn would resume with. That turn ends suspended without running, and
// is returned with the same questions open again. If it has started, the error is [ErrNotReopenable].
func (c *Client) Reopen(ctx context.Context, sessionID, turnID string) (*Turn, error) {
	reply, err := call(ctx, c, c.turns.Interrupt, &sessionv1.InterruptRequest{SessionId: sessionID, TurnId: turnID, Reopen: true})
	return reply.GetTurn(), err
}
