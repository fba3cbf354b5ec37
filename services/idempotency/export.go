package idempotency

import (
	"cmp"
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
	l, err := h.readWithOpenTurn(ctx, req.GetSessionKey())
	if err != nil {
		return nil, err
	}
	if l.importing() {
		return nil, l.refuseWhileImporting()
	}
	snapshot := &idempotencyv1.Snapshot{
		Generation: l.head.GetGeneration(), LastSeq: l.head.GetLastSeq(), LastNumber: l.head.GetLastNumber(), TakenAt: timestamppb.New(l.now),
	}
	res := &idempotencyv1.TakeSnapshotResponse{Head: proto.CloneOf(l.head), Snapshot: snapshot}
	if run := l.head.GetRunning(); l.entryIsRunning() {
		if run.GetTurnId() == req.GetCommittedTurnId() {
			return res, nil
		}
		var attempt *idempotencyv1.Attempt
		if req.GetRunNumber() == run.GetNumber() {
			attempt = req.GetAttempt()
		}
		l.entry.Turn.EarlierAttempts = nil                       // The snapshot travels in a page token, so it has only this run.
		l.recoverRun(run.GetNumber(), run.GetFence()+1, attempt) // This is not saved.
		if len(l.head.GetChain().GetWithdrawnSeqs()) == 0 {
			snapshot.InterruptedSeqs = run.GetWithdrawnSeqs()
		}
		snapshot.Recovered = &idempotencyv1.Entry{Turn: &sessionv1.Turn{TurnId: run.GetTurnId(), EarlierAttempts: l.entry.GetTurn().GetEarlierAttempts()}}
		if copyProgress(snapshot.GetRecovered(), l.entry); !l.entryIsQueued() {
			res.LostTurn = snapshot.GetRecovered().GetTurn()
		}
	}
	chain := l.head.GetChain()
	snapshot.OpenTurnId, snapshot.ReservedSeqs, snapshot.WithdrawnSeqs = chain.GetTurnId(), chain.GetReservedSeqs(), chain.GetWithdrawnSeqs()
	res.Chains = exportChains(l.head)
	for i, wait := range l.entry.GetTurn().GetWaits() {
		if isOpen(wait) {
			snapshot.OpenWaits = append(snapshot.OpenWaits, int32(i))
		}
	}
	if res.GetLostTurn() == nil {
		res.LostTurn, err = h.unsettledLostTurn(ctx, req.GetSessionKey(), l.head)
	}
	return res, err
}

// readWithOpenTurn loads the turn that is running, or else that of the open chain.
func (h *handler) readWithOpenTurn(ctx context.Context, sessionKey string) (*ledger, error) {
	for turnID := ""; ; {
		l, err := h.read(ctx, sessionKey, selection{turnID: turnID})
		if err != nil {
			return nil, err
		}
		open := cmp.Or(l.head.GetRunning().GetTurnId(), l.head.GetChain().GetTurnId())
		if open == "" || open == turnID {
			return l, nil
		}
		turnID = open
	}
}

func exportChains(head *idempotencyv1.Head) *sessionv1.ExportedChains {
	chains := &sessionv1.ExportedChains{LatestTurnId: head.GetLatestTurnId(), CallOver: head.GetCalledBy().GetOver()}
	if call := head.GetCalledBy(); call != nil {
		chains.Call = &sessionv1.ExportedEnding{ChainId: call.GetChainId(), TurnId: call.GetLastTurnId()}
	}
	for _, each := range head.GetUnfinished() {
		chains.Unfinished = append(chains.Unfinished, &sessionv1.ExportedEnding{ChainId: each.GetChainId(), TurnId: each.GetTurnId()})
	}
	return chains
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
		res.Turns = append(res.Turns, l.exportTurn(entry, each.IdempotencyKey, req))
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

func (l *ledger) exportTurn(entry *idempotencyv1.Entry, idempotencyKey string, req *idempotencyv1.ExportRequest) *sessionv1.ExportedTurn {
	turn, snapshot := entry.GetTurn(), req.GetSnapshot()
	reserved := slices.Contains(snapshot.GetReservedSeqs(), entry.GetSeq())
	steers := reserved || seqSet(l.head.GetSteering()).has(entry.GetSeq()) || turn.GetJoined() != ""
	rewindProgress(entry, snapshot)
	l.rewindChain(turn, snapshot)
	if turn.SessionId = ""; turn.GetExpired() {
		idempotencyKey = ""
	}
	if !entry.GetKnowsLabels() && !hasEnded(entry) {
		turn.Labels = req.GetRecordLabels()
	}
	return &sessionv1.ExportedTurn{
		Turn: turn, IdempotencyKey: idempotencyKey, HandBacks: entry.GetHandBacks(),
		FirstTurnId: entry.GetFirstTurnId(), Retry: entry.GetRetry(), DefaultAttempts: entry.GetDefaultAttempts(), Ran: entry.GetRan(),
		Steers: steers && isQueued(entry), GoesFirst: isQueued(entry) && turn.GetTurnId() == snapshot.GetOpenTurnId(),
		Reserved: reserved && isQueued(entry), Withdrawn: isQueued(entry) && slices.Contains(snapshot.GetWithdrawnSeqs(), entry.GetSeq()),
	}
}

func rewindProgress(entry *idempotencyv1.Entry, snapshot *idempotencyv1.Snapshot) {
	turn := entry.GetTurn()
	started := entry.GetRunNumber() > snapshot.GetLastNumber()
	switch {
	case turn.GetTurnId() == snapshot.GetRecovered().GetTurn().GetTurnId():
		copyProgress(entry, snapshot.GetRecovered())
		keepAttemptsThrough(turn, turn.GetAttempt()-1)
		noteAttempts(turn, snapshot.GetRecovered().GetTurn().GetEarlierAttempts()...)
	case started || entry.GetEndingNumber() > snapshot.GetLastNumber():
		// It was queued. If it has started more than once since, the earlier starts still count.
		was := &idempotencyv1.Entry{Turn: &sessionv1.Turn{State: sessionv1.TurnState_TURN_STATE_QUEUED, Attempt: turn.GetAttempt()}}
		if started {
			was.Turn.Attempt--
		}
		if attempts := was.GetTurn().GetAttempt(); attempts > 0 {
			was.Turn.StartedAt, was.Turn.Usage, was.Turn.StepsInDoubt = turn.GetStartedAt(), turn.GetUsage(), turn.GetStepsInDoubt()
			was.HandBacks, was.Ran = min(entry.GetHandBacks(), attempts), entry.GetRan()
		}
		copyProgress(entry, was)
		keepAttemptsThrough(turn, turn.GetAttempt())
	}
	if isQueued(entry) && slices.Contains(snapshot.GetInterruptedSeqs(), entry.GetSeq()) {
		turn.State, turn.EndedAt = sessionv1.TurnState_TURN_STATE_INTERRUPTED, snapshot.GetTakenAt()
	}
}

func keepAttemptsThrough(turn *sessionv1.Turn, number int32) {
	turn.EarlierAttempts = slices.DeleteFunc(turn.EarlierAttempts, func(attempt *sessionv1.Attempt) bool { return attempt.GetNumber() > number })
}

// copyProgress copies the fields that change as a turn starts and ends.
func copyProgress(to, from *idempotencyv1.Entry) {
	turn, source := to.GetTurn(), from.GetTurn()
	turn.State, turn.Attempt, to.HandBacks, to.Ran = source.GetState(), source.GetAttempt(), from.GetHandBacks(), from.GetRan()
	turn.StartedAt, turn.EndedAt, turn.Joined = source.GetStartedAt(), source.GetEndedAt(), source.GetJoined()
	turn.Answer, turn.Error, turn.Partial, turn.Waits = source.GetAnswer(), source.GetError(), source.GetPartial(), source.GetWaits()
	turn.Usage, turn.StepsInDoubt = source.GetUsage(), source.GetStepsInDoubt()
}

// rewindChain undoes what changes in a turn after it has ended.
func (l *ledger) rewindChain(turn *sessionv1.Turn, snapshot *idempotencyv1.Snapshot) {
	if l.seqOf(turn.GetContinuedBy()) > snapshot.GetLastSeq() {
		turn.ContinuedBy = ""
	}
	for i, wait := range turn.GetWaits() {
		if turn.GetTurnId() == snapshot.GetOpenTurnId() && slices.Contains(snapshot.GetOpenWaits(), int32(i)) {
			turn.Waits[i] = unanswered(wait)
		}
	}
}
