//go:build robustness

package robustness

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/test/robustness/internal/workload"
)

// TestRollingRestart replaces every server and worker in turn, under clients with their default settings.
// No call may fail, and no turn, though each has a single attempt.
func TestRollingRestart(t *testing.T) {
	row := newTable(t, "backend", "processes restarted", "turns", "failures")
	eachBackend(t, func(t *testing.T, backend string) {
		c, _ := newCluster(t, backend)
		c.StartMixed(true)
		for _, name := range []string{"worker-1", "worker-2"} {
			c.StartWorker(workload.WorkerConfig{Name: name, Seed: *seed, Library: new(workload.LibraryConfig)})
		}
		caller, err := workload.NewClient(c.Access, workload.Tenants[0], nil)
		require.NoError(t, err)

		var turns, failures atomic.Int64
		var callers sync.WaitGroup
		var stopping atomic.Bool
		ctx, cancel := context.WithTimeout(t.Context(), 2*drainLimit)
		defer cancel()
		for n := range 8 {
			callers.Go(func() {
				for !stopping.Load() && ctx.Err() == nil {
					if turns.Add(1); !assert.NoError(t, converse(ctx, caller, fmt.Sprint("session ", n))) {
						failures.Add(1)
					}
				}
			})
		}
		processes := slices.Concat(c.Servers, c.Workers)
		for _, process := range processes {
			for enough := turns.Load() + 10; turns.Load() < enough && ctx.Err() == nil; {
				time.Sleep(10 * time.Millisecond)
			}
			process.Terminate()
			process.Start()
		}
		stopping.Store(true)
		callers.Wait()
		row(backend, len(processes), turns.Load(), failures.Load())
	})
}

// converse submits a turn, streams it, and reads what it left.
func converse(ctx context.Context, caller *client.Client, sessionID string) error {
	turn, err := caller.Submit(ctx, client.Submission{SessionID: sessionID, Agent: workload.Agent, Input: "hello"})
	if err != nil {
		return err
	}
	for event, err := range caller.Events(ctx, sessionID, client.EventFilter{TurnID: turn.GetTurnId()}) {
		if err != nil {
			return err
		}
		turn = event.GetTurn()
	}
	if turn.GetState() != v1.TurnState_TURN_STATE_SUCCEEDED {
		return fmt.Errorf("the stream ended with %v", turn)
	}
	record, err := caller.GetRecord(ctx, sessionID)
	if err == nil && record.GetLastTurnId() != turn.GetTurnId() {
		return fmt.Errorf("the record's last turn is %q, not %q", record.GetLastTurnId(), turn.GetTurnId())
	}
	return err
}
