package idempotency

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/internal/contract/turnid"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

func (h *handler) PrepareImport(ctx context.Context, req *idempotencyv1.PrepareImportRequest) (*idempotencyv1.PrepareImportResponse, error) {
	l, err := h.update(ctx, req.GetSessionKey(), selection{}, func(l *ledger) error { return l.prepareImport(req) })
	if err != nil {
		return nil, err
	}
	done, importing := true, l.head.GetImporting()
	if importing.GetAfterSeq() > 0 && importing.GetStored() == 0 {
		// The import's own turns get higher seqs, so this is safe however late it runs.
		done, err = h.eraseSome(ctx, req.GetSessionKey(), importing.GetAfterSeq())
	}
	return &idempotencyv1.PrepareImportResponse{Done: done, Importing: importing}, err
}

func (h *handler) Import(ctx context.Context, req *idempotencyv1.ImportRequest) (*idempotencyv1.ImportResponse, error) {
	which := selection{idempotencyKey: req.GetTurn().GetIdempotencyKey(), evenIfImporting: true}
	l, err := h.update(ctx, req.GetSessionKey(), which, func(l *ledger) error { return l.importTurn(req) })
	if err != nil {
		return nil, err
	}
	return &idempotencyv1.ImportResponse{Importing: l.head.GetImporting()}, nil
}

func (h *handler) FinishImport(ctx context.Context, req *idempotencyv1.FinishImportRequest) (*idempotencyv1.FinishImportResponse, error) {
	_, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) { l.finishImport(req.GetImportId(), req.GetGeneration()) })
	return &idempotencyv1.FinishImportResponse{}, err
}

func (l *ledger) importing() bool { return l.head.GetImporting() != nil }

func (l *ledger) markedBy(importID string) bool {
	return l.importing() && l.head.GetImporting().GetImportId() == importID
}

func (l *ledger) refuseWhileImporting() error {
	if l.closed() {
		return errDeleting()
	}
	return fault.Importing.Errorf("the session's import is not complete: wait for it, run it again, or delete the session")
}

func errImportLost() error {
	return fault.ImportLost.Errorf("the session has been deleted, or taken over by another import, since this import began")
}

// admitImporter stops a call that stalled after it had raised the record's fence.
func (l *ledger) admitImporter(importer *idempotencyv1.Importer) error {
	switch {
	case l.closed() || l.head.GetGeneration() > importer.GetGeneration():
		return errImportLost()
	case importer.GetFence() < l.head.GetImportFence():
		return fault.LeaseLost.Errorf("the import's claim has been superseded")
	}
	return nil
}

func (l *ledger) prepareImport(req *idempotencyv1.PrepareImportRequest) error {
	importer := req.GetImporter()
	switch err := l.admitImporter(importer); {
	case err != nil:
		return err
	case l.markedBy(importer.GetImportId()):
	case !l.importing() && l.head.GetAgent() != "" && l.head.GetGeneration() == importer.GetGeneration():
		// The ledger has outlived its record. Its turns were acknowledged, and are no older than any export of them.
		return nil
	case !req.GetBegin():
		return errImportLost()
	default:
		l.forgetTurns()
		l.head.Generation, l.head.ResumedTurnId = importer.GetGeneration(), req.GetResumedTurnId()
		l.importChains(req)
		l.head.Importing = &idempotencyv1.UnfinishedImport{ImportId: importer.GetImportId(), TurnCount: req.GetTurnCount(), AfterSeq: l.head.GetLastSeq()}
		if req.GetTurnCount() > 0 {
			l.head.Agent, l.head.Owner, l.head.CommittedTurnId = req.GetAgent(), req.GetOwner(), req.GetCommittedTurnId()
		}
	}
	l.head.ImportFence = importer.GetFence()
	return nil
}

func (l *ledger) importChains(req *idempotencyv1.PrepareImportRequest) {
	chains := req.GetChains()
	l.head.LatestTurnId = chains.GetLatestTurnId()
	for _, each := range chains.GetUnfinished() {
		l.noteUnfinished(each.GetTurnId(), each.GetChainId())
	}
	if call := chains.GetCall(); call != nil {
		l.head.CalledBy = &idempotencyv1.CalledBy{Parent: req.GetParent(), ChainId: call.GetChainId(), Over: chains.GetCallOver(), LastTurnId: call.GetTurnId()}
		l.send(idempotencyv1.OutboxKind_OUTBOX_KIND_FIND_PARENT, nil, "")
	}
}

// importTurn expects the entry with the turn's key to be loaded, if there is one.
func (l *ledger) importTurn(req *idempotencyv1.ImportRequest) error {
	importing, exported, turn := l.head.GetImporting(), req.GetTurn(), req.GetTurn().GetTurn()
	switch err := l.admitImporter(req.GetImporter()); {
	case err != nil:
		return err
	case !l.markedBy(req.GetImporter().GetImportId()):
		return errImportLost()
	case req.GetTurnsBefore() < importing.GetStored():
		return nil
	case req.GetTurnsBefore() >= importing.GetTurnCount():
		return fault.InvalidField.Errorf("turn %s is past the turnCount, %d", turn.GetTurnId(), importing.GetTurnCount())
	case req.GetTurnsBefore() > importing.GetStored():
		return fault.SeqGap.Errorf("turnsBefore is %d, but only %d turns have come", req.GetTurnsBefore(), importing.GetStored())
	case l.entry != nil:
		return fault.InvalidField.Errorf("turn %s has the idempotencyKey of turn %s", turn.GetTurnId(), l.entry.GetTurn().GetTurnId())
	case l.head.GetChain() != nil && check.OpensChain(exported):
		return fault.InvalidField.Errorf("turn %s waits or goes first, and so does turn %s", turn.GetTurnId(), l.head.GetChain().GetTurnId())
	}

	// No seq may be used twice: an erase or an expiry that has stalled would hit the new entry.
	number := turnid.Number(turn.GetTurnId())
	if importing.GetStored() == 0 {
		l.head.SeqOffset = max(l.head.GetLastSeq()+1-number, 0)
	}
	seq := number + l.head.GetSeqOffset()
	if seq <= l.head.GetLastSeq() {
		return fault.InvalidField.Errorf("turn %s is not newer than the turn before it", turn.GetTurnId())
	}
	l.entry = &idempotencyv1.Entry{
		Seq: seq, Turn: proto.CloneOf(turn), HandBacks: exported.GetHandBacks(), KnowsLabels: true,
		FirstTurnId: exported.GetFirstTurnId(), Retry: exported.GetRetry(), DefaultAttempts: exported.GetDefaultAttempts(), Ran: exported.GetRan(),
	}
	l.inserted, l.entryChanged = true, true
	l.head.LastSeq = seq
	importing.Stored++
	if turn.GetExpired() {
		l.idempotencyKey, l.entryHadEnded = store.ExpiredKey(seq), true // It has no expiry ahead of it.
	}
	l.placeImported(exported)
	l.importCalls()
	return nil
}

// placeImported lists the new entry in the head, if it has yet to run or to be answered.
func (l *ledger) placeImported(exported *sessionv1.ExportedTurn) {
	switch turn := l.entry.GetTurn(); {
	case slices.ContainsFunc(turn.GetWaits(), isOpen):
		l.beginWaiting(l.entry, turn.GetEndedAt().AsTime())
	case !l.entryIsQueued():
	case l.isAhead(turn.GetNotBefore()) && turn.GetAttempt() == 0:
		l.schedule(l.entry)
	default:
		l.enqueue(l.entry)
		l.head.Steering = seqSet(l.head.GetSteering()).with(l.entry.GetSeq(), exported.GetSteers())
		if exported.GetGoesFirst() {
			l.goFirst(l.entry)
		}
		if importing := l.head.GetImporting(); exported.GetReserved() && len(importing.GetReservedSeqs()) < limits.TakenTurns {
			if importing.ReservedSeqs = append(importing.ReservedSeqs, l.entry.GetSeq()); exported.GetWithdrawn() {
				importing.WithdrawnSeqs = append(importing.WithdrawnSeqs, l.entry.GetSeq())
			}
		}
	}
}

// importCalls starts no sub-agent: each has a session of its own, which may have been exported at another moment.
// Only the last turn that abandoned any cancels them again, which keeps the head small.
func (l *ledger) importCalls() {
	const cancel = idempotencyv1.OutboxKind_OUTBOX_KIND_CANCEL_CALL
	for _, wait := range l.entry.GetTurn().GetWaits() {
		if !modelproto.MakesCall(l.entry.GetTurn(), wait) {
			continue
		}
		l.entry.Calls, l.head.HasCalls = append(l.entry.Calls, wait.GetName()), true
		if isOpen(wait) {
			l.send(idempotencyv1.OutboxKind_OUTBOX_KIND_FIND_CHILD, l.entry, wait.GetName()).GiveUpAt = timestamppb.New(l.now.Add(l.config.OldWaitAge))
		} else if wait.GetState() != waitAnswered {
			l.head.Outbox = slices.DeleteFunc(l.head.Outbox, func(item *idempotencyv1.OutboxItem) bool {
				return item.GetKind() == cancel && item.GetTurnId() != l.entry.GetTurn().GetTurnId()
			})
			l.send(cancel, l.entry, wait.GetName())
		}
	}
}

func (l *ledger) finishImport(importID string, generation int64) {
	if l.markedBy(importID) && l.head.GetGeneration() == generation && !l.closed() {
		if chain := l.head.GetChain(); chain != nil {
			chain.ReservedSeqs, chain.WithdrawnSeqs = l.head.GetImporting().GetReservedSeqs(), l.head.GetImporting().GetWithdrawnSeqs()
		}
		l.head.Importing = nil
		l.head.ImportFence++ // A repeat of the last call shares its fence, and must not set the mark again.
	}
}
