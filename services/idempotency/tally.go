package idempotency

import (
	"context"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// A tally counts the whole deployment's work. It reads the ledger, since only that knows of
// input that waits in a session which a busy worker holds: the inbox does not have those.
type tally struct {
	// workloads are by tenant and agent.
	workloads map[string]map[string]workload
	headsRead int
	// now is the database's time.
	now time.Time
}

type workload struct {
	runnable, running int
	waitingSince      time.Time
}

func takeTally(ctx context.Context, entries store.Store) (t tally, err error) {
	t.workloads = map[string]map[string]workload{}
	seen := map[string]bool{}
	t.now, err = entries.EachUnfinished(ctx, func(sessionKey string, state []byte) error {
		t.headsRead++
		head, err := decodeHead(state)
		if err != nil {
			return err
		}
		if seen[sessionKey] || head.GetRunning() == nil && head.GetRunnableSince() == nil {
			return nil
		}
		seen[sessionKey] = true
		tenant, _ := keys.Split(sessionKey)
		if t.workloads[tenant] == nil {
			t.workloads[tenant] = map[string]workload{}
		}
		t.workloads[tenant][head.GetAgent()] = t.workloads[tenant][head.GetAgent()].with(head)
		return nil
	})
	return t, err
}

func (w workload) with(head *idempotencyv1.Head) workload {
	if head.GetRunning() != nil {
		w.running++
		return w
	}
	if since := head.GetRunnableSince().AsTime(); w.runnable == 0 || since.Before(w.waitingSince) {
		w.waitingSince = since
	}
	w.runnable++
	return w
}
