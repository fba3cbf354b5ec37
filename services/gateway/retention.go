package gateway

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
)

const retentionHolder = "retention"

func retentionInterval(retention time.Duration) time.Duration {
	return min(max(retention/10, 100*time.Millisecond), time.Hour)
}

// deleteIdle deletes the sessions that have outlasted --session-retention.
func (g *Gateway) deleteIdle(ctx context.Context) error {
	req := &recordsv1.ListIdleRequest{IdleFor: durationpb.New(g.config.SessionRetention)}
	for {
		page, err := g.records.ListIdle(ctx, req)
		for _, idle := range page.GetRecords() {
			if ctx.Err() == nil {
				g.leftToSweeper(ctx, "retention", g.deleteIfIdle(ctx, idle))
			}
		}
		if req.After = page.GetNext(); req.GetAfter() == "" || ctx.Err() != nil {
			return err
		}
	}
}

// deleteIfIdle takes the lease, which keeps workers out, and closes the generation only if the
// ledger is not busy, which keeps a Submit that has been acknowledged from being deleted.
func (g *Gateway) deleteIfIdle(ctx context.Context, idle *recordsv1.IdleRecord) error {
	key := idle.GetSessionKey()
	if inUse, err := g.hasWork(ctx, key); inUse || err != nil {
		return err
	}
	c := claim{key: key, HolderID: newHolderID(retentionHolder, ""), Lease: limits.DefaultLease}
	lease, _, err := g.elect(ctx, c)
	if err != nil || lease.GetHolderId() != c.HolderID {
		return err
	}
	defer func() { g.leftToSweeper(ctx, "release", g.letGo(ctx, c)) }()

	record, err := g.recordHead(ctx, key)
	if err != nil || record.GetRecord() == nil || record.GetStamp() != idle.GetStamp() || record.GetRecord().GetVersion() != idle.GetVersion() {
		return err
	}
	closed, err := g.ledger.Close(ctx, &idempotencyv1.CloseRequest{SessionKey: key, Generation: record.GetGeneration(), UnlessBusy: true})
	if !isClosing(closed.GetHead(), record.GetGeneration()) {
		return err
	}
	tenant, sessionID := keys.Split(key)
	g.log.InfoContext(ctx, "audit", "action", "retention", "subject", "sessiond", "tenant", keys.NameOfTenant(tenant), "target", sessionID)
	return g.erase(ctx, key, record.GetGeneration())
}

// hasWork comes before the lease, so that a worker that wants the session is not turned away for nothing.
func (g *Gateway) hasWork(ctx context.Context, key string) (bool, error) {
	head, err := g.ledgerHead(ctx, key)
	if err != nil || head.GetRunning() != nil || head.GetQueued() > 0 {
		return true, err
	}
	tenant, sessionID := keys.Split(key)
	running, err := g.tasks.List(ctx, &tasksv1.ListRequest{Tenant: tenant, SessionId: sessionID, State: sessionv1.TaskState_TASK_STATE_RUNNING, Limit: 1})
	return len(running.GetTasks()) > 0, err
}
