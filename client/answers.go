package client

import (
	"context"
	"iter"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// An Answer replies to one of a suspended turn's Waits.
type Answer struct {
	SessionID string
	TurnID    string
	// Name is the wait's.
	Name string
	Text string

	// Remember also answers later questions that have this one's grant.
	Remember Scope
	// OnBehalfOf says who has answered, where one token serves many people.
	OnBehalfOf string
}

// Answer answers a wait, and returns the turn that resumes the suspended one, or nil while other waits are open.
// Sending the same answer again is harmless. Any other fails with [ErrAlreadyAnswered] or [ErrWaitCancelled].
func (c *Client) Answer(ctx context.Context, a Answer) (*Turn, error) {
	reply, err := call(ctx, c, c.turns.Answer, &sessionv1.AnswerRequest{
		SessionId: a.SessionID, TurnId: a.TurnID, Name: a.Name, Answer: a.Text, Remember: a.Remember, OnBehalfOf: a.OnBehalfOf,
	})
	return reply.GetTurn(), err
}

// A Grantee is what answers are remembered for. Set one of its fields.
type Grantee struct {
	SessionID string
	Agent     string
}

// ListGrants yields remembered answers. An error ends the sequence.
func (c *Client) ListGrants(ctx context.Context, of Grantee) iter.Seq2[*Grant, error] {
	return paged(func(token string) ([]*Grant, string, error) {
		reply, err := call(ctx, c, c.turns.ListGrants, &sessionv1.ListGrantsRequest{SessionId: of.SessionID, Agent: of.Agent, PageToken: token})
		return reply.GetGrants(), reply.GetNextPageToken(), err
	})
}

// RevokeGrant forgets a remembered answer. One that does not exist is no error.
func (c *Client) RevokeGrant(ctx context.Context, of Grantee, name string) error {
	_, err := call(ctx, c, c.turns.RevokeGrant, &sessionv1.RevokeGrantRequest{SessionId: of.SessionID, Agent: of.Agent, Grant: name})
	return err
}
