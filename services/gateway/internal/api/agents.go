package api

import (
	"context"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// ListAgents implements WorkerService. It does not read the stores yet.
func (s workerService) ListAgents(context.Context, *sessionv1.ListAgentsRequest) (*sessionv1.ListAgentsResponse, error) {
	return new(sessionv1.ListAgentsResponse), nil
}
