package client

import (
	"context"
	"crypto/rand"
	"errors"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// Checkpoint stores the changes to the history, state and system prompt now. They
// then stay, whatever becomes of the turn. One checkpoint or commit carries at most
// 16 MiB and 20,000 messages. A compaction and the changes to values wait for the commit.
//
// A durable handler needs none, but may use one to show its messages early. They replace those that
// its chain has stored. After a change to earlier history, nothing is stored until the chain succeeds.
//
// If ctx ends meanwhile, the changes may or may not be stored. Either way a later
// checkpoint or commit stores each message once.
//
// [ErrVersionMismatch] means that the stored transcript is no longer the one that the
// history builds on, as after a database is restored. The turn then fails.
func (t *RunningTurn) Checkpoint(ctx context.Context) error {
	c, claim := t.session.worker.client, t.session.claim
	t.writing.Lock()
	defer t.writing.Unlock()
	e := t.draft.pending(checkpointWrite)
	if e.isEmpty() {
		return context.Cause(t.active)
	}
	writeID, after := t.session.stored.link(e)
	_, err := t.write(ctx, e, func(ctx context.Context, base *SessionRecord) (recordReply, error) {
		if !e.truncates && e.systemPrompt == nil && int(base.GetMessageCount()) == e.keep {
			return persistInTurn(ctx, t.session, c.holders.Append, &sessionv1.AppendRequest{
				Claim: claim, TurnId: t.ID, Messages: textsOf(e.messages), State: e.state,
				IfVersion: new(base.GetVersion()), WriteId: writeID, AfterWriteId: after,
			})
		}
		return persistInTurn(ctx, t.session, c.holders.Rewrite, &sessionv1.RewriteRequest{
			Claim: claim, TurnId: t.ID, Keep: new(int32(e.keep)), Messages: textsOf(e.messages), State: e.state, SystemPrompt: e.systemPrompt,
			IfVersion: new(base.GetVersion()), WriteId: writeID, AfterWriteId: after,
		})
	})
	if err == nil {
		t.draft.stored(e)
	} else {
		t.draft.perhapsStored(e) // Even a refusal may answer the retry of a write that landed.
	}
	return err
}

// IncrementCompactionFailures counts a failed compaction, at once and durably,
// and returns how many there have been since the last reset.
func (t *RunningTurn) IncrementCompactionFailures(ctx context.Context) (int, error) {
	c := t.session.worker.client
	record, err := t.writeSideField(ctx, func(ctx context.Context, base *SessionRecord) (recordReply, error) {
		return persistInTurn(ctx, t.session, c.holders.IncrementCompactionFailures, &sessionv1.IncrementCompactionFailuresRequest{
			Claim: t.session.claim, IfVersion: new(base.GetVersion()), WriteId: rand.Text(),
		})
	})
	return int(record.GetCompactionFailureCount()), err
}

// ResetCompactionFailures sets that count to zero, at once and durably.
func (t *RunningTurn) ResetCompactionFailures(ctx context.Context) error {
	c := t.session.worker.client
	_, err := t.writeSideField(ctx, func(ctx context.Context, base *SessionRecord) (recordReply, error) {
		return persistInTurn(ctx, t.session, c.holders.ResetCompactionFailures, &sessionv1.ResetCompactionFailuresRequest{
			Claim: t.session.claim, IfVersion: new(base.GetVersion()), WriteId: rand.Text(),
		})
	})
	return err
}

// SetBudgetOverride stores the budget of the session's later turns, on any worker,
// at once and durably. Nil restores the worker's default; an empty budget is unlimited.
func (t *RunningTurn) SetBudgetOverride(ctx context.Context, budget *sessionmodel.ExecutionBudget) error {
	c := t.session.worker.client
	_, err := t.writeSideField(ctx, func(ctx context.Context, base *SessionRecord) (recordReply, error) {
		return persistInTurn(ctx, t.session, c.holders.SetTotalsAndBudgetOverride, &sessionv1.SetTotalsAndBudgetOverrideRequest{
			Claim: t.session.claim, BudgetOverride: modelproto.BudgetProto(budget),
			IfVersion: new(base.GetVersion()), WriteId: rand.Text(),
		})
	})
	return err
}

type recordReply interface{ GetRecord() *SessionRecord }

// A recordWrite sends one write, on condition that the record is still base.
type recordWrite func(ctx context.Context, base *SessionRecord) (recordReply, error)

func (t *RunningTurn) writeSideField(ctx context.Context, send recordWrite) (*SessionRecord, error) {
	t.writing.Lock()
	defer t.writing.Unlock()
	return t.write(ctx, nil, send)
}

// write keeps the live session's replica in step with a write. t.writing is held.
func (t *RunningTurn) write(ctx context.Context, e *edit, send recordWrite) (*SessionRecord, error) {
	if err := context.Cause(t.active); err != nil {
		return nil, err
	}
	s, writing := t.session, newScopeUntil(ctx, t.active)
	defer writing.cancel(nil)

	base, _, _ := s.stored.get()
	for {
		reply, err := send(writing, base)
		if err == nil {
			s.stored.advance(reply.GetRecord(), e)
			return reply.GetRecord(), nil
		}
		s.stored.distrust()
		if !errors.Is(err, ErrVersionMismatch) {
			return nil, err
		}
		// An earlier write, whose reply never came, may have been stored after all. Only the version
		// is taken anew: afterWriteId stays, so a store that has lost messages refuses the write again.
		sentVersion := base.GetVersion()
		latest, fetchErr := s.fetchRecord(writing)
		if fetchErr != nil || latest.GetVersion() == sentVersion {
			return nil, errors.Join(err, fetchErr)
		}
		base = latest
	}
}
