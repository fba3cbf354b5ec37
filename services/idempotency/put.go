package idempotency

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/turnid"
)

// A Submit that fails and is never retried stays listed as labelling, until this many others push it out.
const maxLabelling = 1000

func (h *handler) Put(ctx context.Context, req *idempotencyv1.PutRequest) (*idempotencyv1.PutResponse, error) {
	key := req.GetIdempotencyKey()
	if key == "" {
		key = rand.Text()
	}
	l, err := h.update(ctx, req.GetSessionKey(), selection{idempotencyKey: key}, func(l *ledger) error {
		return l.put(req)
	})
	if err != nil {
		return nil, err
	}
	if l.inserted {
		_, l.entry.Turn.SessionId = keys.Split(req.GetSessionKey())
	}
	return &idempotencyv1.PutResponse{View: l.view(), Inserted: l.inserted}, h.addTakersAnswer(ctx, req.GetSessionKey(), l.entry)
}

func (h *handler) MarkLabelled(ctx context.Context, req *idempotencyv1.MarkLabelledRequest) (*idempotencyv1.MarkLabelledResponse, error) {
	_, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) { l.markLabelled(req.GetSeq()) })
	return &idempotencyv1.MarkLabelledResponse{}, err
}

// put expects the entry with the request's key to be loaded, if there is one.
func (l *ledger) put(req *idempotencyv1.PutRequest) error {
	switch turn := l.entry.GetTurn(); {
	case l.closed():
		return errDeleting()
	case l.head.GetGeneration() > req.GetGeneration() || req.GetParent() != nil && l.head.GetCalledBy() != nil:
		l.entry = nil // A delete has come between the caller's look at the record and now, or the call has been dealt with.
		return nil
	case l.entry == nil:
		if err := l.admit(req); err != nil {
			return err
		}
		l.insert(req)
	case turn.GetRetries() != req.GetRetries() || req.GetRetries() == "" && turn.GetInput() != req.GetInput():
		return fault.KeyReused.Errorf("idempotencyKey was used for turn %s, with other input", turn.GetTurnId())
	}
	if req.GetStartFence() == 0 || !l.entryIsQueued() {
		return nil
	}
	if l.head.GetRunning() != nil || l.head.GetQueued() > 1 || l.waiting() || l.isScheduled(l.entry) {
		return errBusy()
	}
	if l.hasHandedBack(req.GetStartFence()) {
		return fault.LeaseLost.Errorf("the claim has been released")
	}
	l.start(req.GetStartFence(), req.GetHolderId(), req.GetHandler())
	return nil
}

func errBusy() error { return fault.Busy.Errorf("the session has a queued, running or waiting turn") }

func errDeleting() error { return fault.Deleting.Errorf("the session is being deleted") }

func (l *ledger) admit(req *idempotencyv1.PutRequest) (err error) {
	switch {
	case l.isAhead(req.GetNotBefore()):
		return l.admitScheduled()
	case req.GetResumes() != "":
		err = l.admitResume(req)
	case req.GetRetries() != "":
		err = l.admitRetry(req)
	}
	switch {
	case err != nil:
		return err
	case l.busy() && (req.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_REJECT || req.GetStartFence() != 0):
		return errBusy()
	case l.head.GetQueued() >= l.config.MaxQueuedTurns && req.GetRetries() == "":
		return fault.QueueFull.Errorf("the session has %d queued turns, which is the limit", l.config.MaxQueuedTurns)
	}
	return l.admitEnding()
}

func (l *ledger) admitResume(req *idempotencyv1.PutRequest) error {
	resumes := req.GetResumes()
	// The caller's look at the record may be stale: committed_turn_id shows a turn that has committed since.
	last := resumes == req.GetSuspendedTurnId() && cmp.Or(l.head.GetCommittedTurnId(), resumes) == resumes
	switch {
	case l.head.GetResumedTurnId() == resumes && l.cancelledResumer(resumes) == nil:
		return fault.NotResumable.Errorf("turn %s has been resumed already", resumes)
	case !last:
		return fault.NotResumable.Errorf("turn %s is not a suspended turn that is the session's last", resumes)
	case len(l.find(resumes).GetTurn().GetWaits()) > 0:
		return fault.NotResumable.Errorf("turn %s has waits, and only their answers resume it", resumes)
	case l.busy():
		return fault.NotResumable.Errorf("other input has come after turn %s", resumes)
	}
	return nil
}

func (l *ledger) newEntry() *idempotencyv1.Entry {
	newID := turnid.New
	if l.config.newTurnID != nil {
		newID = l.config.newTurnID
	}
	l.head.LastSeq++
	return &idempotencyv1.Entry{Seq: l.head.GetLastSeq(), Turn: &sessionv1.Turn{
		TurnId: newID(l.head.GetLastSeq() - l.head.GetSeqOffset()), State: sessionv1.TurnState_TURN_STATE_QUEUED, CreatedAt: timestamppb.New(l.now),
	}}
}

func (l *ledger) insert(req *idempotencyv1.PutRequest) {
	if req.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_INTERRUPT {
		l.stopChain()
	}
	l.head.Generation, l.head.Agent, l.head.Owner = req.GetGeneration(), req.GetAgent(), req.GetOwner()
	l.entry, l.inserted, l.entryChanged = l.newEntry(), true, true
	l.entry.KnowsLabels, l.entry.DefaultAttempts = req.GetKnowsLabels(), req.GetMaxAttempts() == 0
	turn := l.entry.GetTurn()
	turn.Input, turn.Resumes, turn.Labels, turn.Traceparent = req.GetInput(), req.GetResumes(), req.GetLabels(), req.GetTraceparent()
	turn.Priority, turn.MaxAttempts = cmp.Or(req.GetPriority(), sessionv1.Priority_PRIORITY_NEXT), max(req.GetMaxAttempts(), 1)
	turn.NotBefore, turn.Timeout = req.GetNotBefore(), req.GetTimeout()
	if req.GetChangesLabels() {
		seqs := append(l.head.GetLabellingSeqs(), l.entry.GetSeq())
		l.head.LabellingSeqs = seqs[max(len(seqs)-maxLabelling, 0):]
	}
	switch {
	case l.isAhead(req.GetNotBefore()):
		l.schedule(l.entry)
		return
	case req.GetResumes() != "":
		l.resumeWithInput(req.GetResumes())
	case req.GetRetries() != "":
		l.retry(req)
	case req.GetParent() != nil:
		l.head.CalledBy = &idempotencyv1.CalledBy{Parent: req.GetParent(), ChainId: turn.GetTurnId()}
	case req.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_STEER:
		l.head.Steering = seqSet(l.head.GetSteering()).with(l.entry.GetSeq(), true)
	}
	l.enqueue(l.entry)
}

func (l *ledger) markLabelled(seq int64) {
	l.head.LabellingSeqs = slices.DeleteFunc(l.head.LabellingSeqs, func(listed int64) bool { return listed == seq })
}
