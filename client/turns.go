package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"iter"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// A Submission is input for a session. SessionID and Agent are required.
type Submission struct {
	SessionID string
	// Agent names the workers that serve the session. The first submission binds it.
	Agent string
	Input string

	// IdempotencyKey makes the same submission, sent again, the same turn. Without
	// one the client makes up a key, which covers its own retries but not yours.
	IdempotencyKey string
	Priority       Priority
	OnBusy         OnBusy
	// MaxAttempts is how many times the turn may be started if its workers die. 0 means 1.
	MaxAttempts int32
	// Labels are set on the session. Its other labels stay.
	Labels map[string]string
	// MustExist fails with [ErrSessionNotFound] instead of creating the session.
	MustExist bool
	// Resumes is the id of the suspended turn that this input answers.
	Resumes string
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
	if err != nil || hasEnded(turn) {
		return turn, err
	}
	return c.Wait(ctx, s.SessionID, turn.GetTurnId())
}

func (c *Client) submit(ctx context.Context, s Submission, wait *durationpb.Duration) (*Turn, error) {
	reply, err := call(ctx, c, c.turns.Submit, &sessionv1.SubmitRequest{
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
	})
	return reply.GetTurn(), err
}

// Wait returns the turn once it has ended, in whichever final state.
func (c *Client) Wait(ctx context.Context, sessionID, turnID string) (*Turn, error) {
	for {
		sent := time.Now()
		reply, err := call(ctx, c, c.turns.GetTurn, &sessionv1.GetTurnRequest{SessionId: sessionID, TurnId: turnID, Wait: c.park()})
		if err != nil || hasEnded(reply.GetTurn()) {
			return reply.GetTurn(), err
		}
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

// ListTurns yields the session's turns that are still remembered, oldest first.
// An error ends the sequence.
func (c *Client) ListTurns(ctx context.Context, sessionID string, filter TurnFilter) iter.Seq2[*Turn, error] {
	return paged(func(token string) ([]*Turn, string, error) {
		reply, err := call(ctx, c, c.turns.ListTurns, &sessionv1.ListTurnsRequest{SessionId: sessionID, State: filter.State, PageToken: token})
		return reply.GetTurns(), reply.GetNextPageToken(), err
	})
}

// Interrupt ends a queued turn, or asks the worker of a running one to stop, and
// returns the turn without waiting for that. An empty turnID means the turn that
// is running now; if there is none, the result is nil.
func (c *Client) Interrupt(ctx context.Context, sessionID, turnID string) (*Turn, error) {
	if turnID == "" {
		// Resolved once, so that a retry cannot hit the turn that runs next.
		status, err := c.GetStatus(ctx, sessionID)
		if err != nil || status.GetRunningTurn() == nil {
			return nil, err
		}
		turnID = status.GetRunningTurn().GetTurnId()
	}
	reply, err := call(ctx, c, c.turns.Interrupt, &sessionv1.InterruptRequest{SessionId: sessionID, TurnId: turnID})
	return reply.GetTurn(), err
}
