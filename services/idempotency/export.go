package idempotency

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// An export takes many reads, and holds nothing up. Each turn that has changed since the
// snapshot is put back as it was then, so none shows an outcome that the exported record lacks.

func (h *handler) TakeSnapshot(ctx context.Context, req *idempotencyv1.TakeSnapshotRequest) (*idempotencyv1.TakeSnapshotResponse, error) {
	l, err := h.readWithRunningTurn(ctx, req.GetSessionKey())
	if err != nil {
		return nil, err
	}
	if l.importing() {
		return nil, l.refuseWhileImporting()
	}
	res := &idempotencyv1.TakeSnapshotResponse{Head: proto.CloneOf(l.head), Snapshot: &idempotencyv1.Snapshot{
		Generation: l.head.GetGeneration(), LastSeq: l.head.GetLastSeq(), LastNumber: l.head.GetLastNumber(), TakenAt: timestamppb.New(l.now),
	}}
	if run := l.head.GetRunning(); l.entryIsRunning() {
		if run.GetTurnId() == req.GetCommittedTurnId() {
			return res, nil
		}
		l.recoverRun(run.GetNumber(), run.GetFence()+1, nil) // This is not saved.
		res.Snapshot.Recovered = &idempotencyv1.Entry{Turn: &sessionv1.Turn{TurnId: run.GetTurnId()}}
		copyProgress(res.GetSnapshot().GetRecovered(), l.entry)
		if !l.entryIsQueued() {
			res.LostTurn = res.GetSnapshot().GetRecovered().GetTurn()
			return res, nil
		}
	}
	res.LostTurn, err = h.unsettledLostTurn(ctx, req.GetSessionKey(), l.head)
	return res, err
}

func (h *handler) readWithRunningTurn(ctx context.Context, sessionKey string) (*ledger, error) {
	for turnID := ""; ; {
		l, err := h.read(ctx, sessionKey, selection{turnID: turnID})
		if err != nil || l.head.GetRunning() == nil || l.head.GetRunning().GetTurnId() == turnID {
			return l, err
		}
		turnID = l.head.GetRunning().GetTurnId()
	}
}

// unsettledLostTurn returns the last of the unsettled turns that had started, unless it has a commit.
func (h *handler) unsettledLostTurn(ctx context.Context, sessionKey string, head *idempotencyv1.Head) (*sessionv1.Turn, error) {
	for _, ending := range slices.Backward(head.GetUnsettled()) {
		if ending.GetTurnId() == head.GetCommittedTurnId() {
			break
		}
		l, err := h.read(ctx, sessionKey, selection{turnID: ending.GetTurnId()})
		if err != nil {
			return nil, err
		}
		if l.entry.GetFence() != 0 {
			return l.entry.GetTurn(), nil
		}
	}
	return nil, nil
}

func (h *handler) Export(ctx context.Context, req *idempotencyv1.ExportRequest) (*idempotencyv1.ExportResponse, error) {
	snapshot, query := req.GetSnapshot(), store.Query{AfterSeq: req.GetAfterSeq(), Limit: int(req.GetLimit()), Texts: true}
	stored, more, err := h.page(ctx, req.GetSessionKey(), query, snapshot.GetLastSeq())
	if err != nil {
		return nil, err
	}
	// Checking after the read, not before, catches a delete that raced with it.
	l, err := h.read(ctx, req.GetSessionKey(), selection{})
	if err != nil {
		return nil, err
	}
	if !l.stillHas(snapshot, h.config.Retention) {
		return nil, fault.VersionMismatch.Errorf("turns have been deleted or may have expired since the first page: read the session again")
	}

	res := new(idempotencyv1.ExportResponse)
	for _, each := range stored {
		entry, err := decodeEntry(req.GetSessionKey(), each)
		if err != nil {
			return nil, err
		}
		rewind(entry, snapshot)
		entry.Turn.SessionId = ""
		if !entry.GetKnowsLabels() && entry.GetTurn().GetEndedAt() == nil {
			entry.Turn.Labels = req.GetRecordLabels()
		}
		res.Turns = append(res.Turns, &sessionv1.ExportedTurn{Turn: entry.GetTurn(), IdempotencyKey: each.IdempotencyKey, HandBacks: entry.GetHandBacks()})
		if more {
			res.Next = each.Seq
		}
	}
	return res, nil
}

// stillHas reports whether all the turns that were queued or running at a snapshot are sure to be stored.
func (l *ledger) stillHas(snapshot *idempotencyv1.Snapshot, retention time.Duration) bool {
	mayHaveExpired := l.head.GetLastNumber() != snapshot.GetLastNumber() && l.now.Sub(snapshot.GetTakenAt().AsTime()) >= retention
	return !mayHaveExpired && !l.closed() && l.head.GetGeneration() == snapshot.GetGeneration()
}

func rewind(entry *idempotencyv1.Entry, snapshot *idempotencyv1.Snapshot) {
	switch turn := entry.GetTurn(); {
	case turn.GetTurnId() == snapshot.GetRecovered().GetTurn().GetTurnId():
		copyProgress(entry, snapshot.GetRecovered())
	case entry.GetRunNumber() > snapshot.GetLastNumber():
		// It was queued. If it has started more than once since, the earlier starts still count.
		queued := &sessionv1.Turn{State: sessionv1.TurnState_TURN_STATE_QUEUED, Attempt: turn.GetAttempt() - 1}
		if queued.GetAttempt() > 0 {
			queued.StartedAt = turn.GetStartedAt()
		}
		copyProgress(entry, &idempotencyv1.Entry{Turn: queued, HandBacks: min(entry.GetHandBacks(), queued.GetAttempt())})
	}
}

// copyProgress copies the fields that change as a turn starts and ends.
func copyProgress(to, from *idempotencyv1.Entry) {
	turn, source := to.GetTurn(), from.GetTurn()
	turn.State, turn.Attempt, to.HandBacks = source.GetState(), source.GetAttempt(), from.GetHandBacks()
	turn.StartedAt, turn.EndedAt = source.GetStartedAt(), source.GetEndedAt()
	turn.Answer, turn.Error = source.GetAnswer(), source.GetError()
}
