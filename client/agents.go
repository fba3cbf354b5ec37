package client

import (
	"context"
	"iter"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// An AgentFilter narrows [Client.ListAgents].
type AgentFilter struct {
	// Agent selects the one of that name.
	Agent string
}

// ListAgents yields the agents that have a worker or a backlog, by name. An error ends the sequence.
func (c *Client) ListAgents(ctx context.Context, filter AgentFilter) iter.Seq2[*Agent, error] {
	return paged(func(token string) ([]*Agent, string, error) {
		reply, err := call(ctx, c, c.workers.ListAgents, &sessionv1.ListAgentsRequest{Agent: filter.Agent, PageToken: token})
		return reply.GetAgents(), reply.GetNextPageToken(), err
	})
}
