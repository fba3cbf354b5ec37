package protocol

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// A delete notes its progress after so many suspended turns.
const callersPerPage = 20

// A child is the session that one of a turn's waits has called, which may not exist.
type child struct{ key, parentTurnID string }

// eachPageOfChildren gives a session's children to visit, with the seq of the last turn that the page covers.
func (p *Protocol) eachPageOfChildren(ctx context.Context, key string, head *idempotencyv1.Head, visit func(children []child, throughSeq int64) error) error {
	list := &idempotencyv1.ListRequest{
		SessionKey: key, State: sessionv1.TurnState_TURN_STATE_SUSPENDED, AfterSeq: head.GetCallsDeletedThrough(), Brief: true, Limit: callersPerPage,
	}
	for more := head.GetHasCalls(); more; {
		page, err := p.ledger.List(ctx, list)
		var children []child
		more = page.GetMore()
		for _, entry := range page.GetEntries() {
			if entry.GetSeq() > head.GetLastSeq() {
				more = false // This call has stalled, and the turn may be of a later session.
				break
			}
			for _, wait := range entry.GetCalls() {
				turnID := entry.GetTurn().GetTurnId()
				children = append(children, child{inTenantOf(key, childID(key, turnID, wait)), turnID})
			}
			list.AfterSeq = entry.GetSeq()
		}
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = visit(children, list.GetAfterSeq())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// endCalls comes first in a delete, which would otherwise erase what says who waits for the session and whom it has called.
func (p *Protocol) endCalls(ctx context.Context, key string, head *idempotencyv1.Head) error {
	err := p.sendOutbox(ctx, key, head, idempotencyv1.OutboxKind_OUTBOX_KIND_ANSWER_PARENT, idempotencyv1.OutboxKind_OUTBOX_KIND_REMEMBER)
	if call := head.GetCalledBy(); err == nil && call != nil && !call.GetOver() {
		err = p.answerCall(ctx, key, call.GetParent(), failedCall("SESSION_DELETED", "the sub-agent's session was deleted"))
	}
	if err != nil {
		return err
	}
	return p.eachPageOfChildren(ctx, key, head, func(children []child, throughSeq int64) error {
		err := p.deleteChildren(ctx, children)
		if err == nil {
			_, err = p.ledger.Close(ctx, &idempotencyv1.CloseRequest{SessionKey: key, Generation: head.GetGeneration(), CallsDeletedThrough: throughSeq})
		}
		return err
	})
}

// deleteChildren closes them all first, so that none goes on working while another is given its grace period.
func (p *Protocol) deleteChildren(ctx context.Context, children []child) error {
	heads := make([]*idempotencyv1.Head, len(children))
	for i, c := range children {
		var err error
		if heads[i], err = p.closeChild(ctx, c); err != nil {
			return err
		}
		if heads[i].GetClosedAt() != nil && heads[i].GetRunning() != nil {
			p.notifyHolder(ctx, c.key, bellkind.Interrupt, "")
		}
	}
	for i, head := range heads {
		if head.GetClosedAt() != nil {
			if err := cmp.Or(p.finishDelete(ctx, children[i].key, head.GetGeneration()), ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

// closeChild leads to a tombstone even where there is no session yet, since a gateway that has stalled may still try to create it.
func (p *Protocol) closeChild(ctx context.Context, c child) (*idempotencyv1.Head, error) {
	record, err := p.recordToDelete(ctx, c.key)
	var generation int64
	switch {
	case err != nil:
		return nil, err
	// An import names the parent only in its first write.
	case record.GetRecord().GetParent().GetTurnId() == c.parentTurnID, record.GetImporting() && record.GetRecord().GetParent() == nil:
		generation = record.GetGeneration()
	case record.GetRecord() != nil:
		return nil, nil // The id is another session's.
	}
	closed, err := p.ledger.Close(ctx, &idempotencyv1.CloseRequest{SessionKey: c.key, Generation: generation})
	return closed.GetHead(), err
}
