package protocol

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
)

const retentionHolder = "retention"

// DeleteIdle deletes the sessions that have been idle for longer than the retention.
func (p *Protocol) DeleteIdle(ctx context.Context, retention time.Duration) error {
	req := &recordsv1.ListIdleRequest{IdleFor: durationpb.New(retention)}
	for {
		page, err := p.records.ListIdle(ctx, req)
		for _, idle := range page.GetRecords() {
			if ctx.Err() == nil {
				p.logSkipped(ctx, "retention", p.deleteIfIdle(ctx, idle))
			}
		}
		if req.After = page.GetNext(); req.GetAfter() == "" || ctx.Err() != nil {
			return err
		}
	}
}

// deleteIfIdle takes the lease, which keeps workers out, and closes the generation only if the
// ledger is not busy, which keeps a Submit that has been acknowledged from being deleted.
func (p *Protocol) deleteIfIdle(ctx context.Context, idle *recordsv1.IdleRecord) error {
	key := idle.GetSessionKey()
	if inUse, err := p.isInUse(ctx, idle); inUse || err != nil {
		return err
	}
	c := Claim{SessionKey: key, HolderID: NewHolderID(retentionHolder, ""), Lease: limits.DefaultLease}
	lease, _, err := p.elect(ctx, c, "")
	if err != nil || lease.GetHolderId() != c.HolderID {
		return err
	}
	defer func() { p.logSkipped(ctx, "release", p.releaseLease(ctx, key, c.HolderID)) }()

	record, err := p.BriefRecord(ctx, key)
	if err != nil || !isAsListed(record, idle) {
		return err
	}
	// The lease alone does not stop a write without a claim.
	_, err = p.records.RaiseFence(ctx, &recordsv1.RaiseFenceRequest{
		SessionKey: key, IfFence: idle.GetFence(), HolderId: c.HolderID, IfIdleVersion: new(idle.GetVersion()),
	})
	if fault.VersionMismatch.Is(err) || fault.SessionNotFound.Is(err) {
		return nil
	} else if err != nil {
		return err
	}
	closed, err := p.ledger.Close(ctx, &idempotencyv1.CloseRequest{SessionKey: key, Generation: record.GetGeneration(), UnlessBusy: true})
	if !isClosing(closed.GetHead(), record.GetGeneration()) {
		return err
	}
	tenant, id := keys.Split(key)
	p.log.InfoContext(ctx, "audit", "action", "retention", "subject", "sessiond", "tenant", keys.NameOfTenant(tenant), "target", id)
	return p.eraseHolding(ctx, key, record.GetGeneration(), c.HolderID)
}

func isAsListed(head *recordsv1.Head, idle *recordsv1.IdleRecord) bool {
	record := head.GetRecord()
	// A record that is being imported shows no time.
	changed := !head.GetImporting() && !proto.Equal(record.GetUpdatedAt(), idle.GetUpdatedAt())
	return record != nil && !changed && head.GetFence() == idle.GetFence() && record.GetVersion() == idle.GetVersion()
}

// isInUse comes before the lease, so that a worker that wants the session is not turned away for nothing.
func (p *Protocol) isInUse(ctx context.Context, idle *recordsv1.IdleRecord) (bool, error) {
	key := idle.GetSessionKey()
	// A sub-agent's session goes with its parent, unless it was imported without it.
	if parentID := idle.GetParentSessionId(); parentID != "" {
		if parent, err := p.BriefRecord(ctx, inTenantOf(key, parentID)); err != nil || parent.GetRecord() != nil {
			return true, err
		}
	}
	return p.hasWorkAhead(ctx, key)
}

// hasWorkAhead covers the session's sub-agents too, since they would be deleted with it.
func (p *Protocol) hasWorkAhead(ctx context.Context, key string) (found bool, _ error) {
	head, err := p.ledgerHead(ctx, key)
	if err != nil || head.GetRunning() != nil || head.GetQueued() > 0 || isWaiting(head) || len(head.GetScheduled()) > 0 {
		return true, err
	}
	tenant, id := keys.Split(key)
	running, err := p.tasks.List(ctx, &tasksv1.ListRequest{Tenant: tenant, SessionId: id, State: sessionv1.TaskState_TASK_STATE_RUNNING, Limit: 1})
	if err != nil || len(running.GetTasks()) > 0 {
		return true, err
	}
	err = p.eachPageOfChildren(ctx, key, head, func(children []child, _ int64) (err error) {
		for i := 0; i < len(children) && !found && err == nil; i++ {
			found, err = p.hasWorkAhead(ctx, children[i].key)
		}
		return err
	})
	return found, err
}
