package transfer

import (
	"errors"
	"slices"
	"sync/atomic"

	"connectrpc.com/connect/v2"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// concurrency is how many sessions are under way at once. It is within a server's pool of connections.
const concurrency = 16

// A Tally follows a transfer. Its counts may be read while that runs.
type Tally struct {
	Sessions, Messages, Files, Turns, Tasks atomic.Int64
	// RunningTurns counts those of the exported turns that were running.
	RunningTurns atomic.Int64
	// Export skips sessions that have been deleted, and Import skips what exists.
	SkippedSessions, SkippedTurns, SkippedTasks atomic.Int64
	Problems                                    atomic.Int64

	// Identity is that of the token, which decides what an export reaches. It may be read once Export has returned.
	Identity *sessionv1.GetIdentityResponse

	// OnProblem hears of each thing that is left out while the rest goes on. Calls may overlap.
	OnProblem func(error)
}

func (t *Tally) problem(err error) {
	t.Problems.Add(1)
	t.OnProblem(err)
}

// concernsOneItem tells the refusal of one session or task from trouble that would hit all the others too.
func concernsOneItem(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && !slices.Contains([]connect.Code{
		connect.CodeUnavailable, connect.CodeUnauthenticated, connect.CodePermissionDenied, connect.CodeUnimplemented,
	}, refusal.Code)
}
