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
		return l.put(req, h.config.MaxQueuedTurns)
	})
	if err != nil {
		return nil, err
	}
	if l.inserted {
		_, l.entry.Turn.SessionId = keys.Split(req.GetSessionKey())
	}
	return &idempotencyv1.PutResponse{View: l.view(), Inserted: l.inserted}, nil
}

func (h *handler) MarkLabelled(ctx context.Context, req *idempotencyv1.MarkLabelledRequest) (*idempotencyv1.MarkLabelledResponse, error) {
	_, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) { l.markLabelled(req.GetSeq()) })
	return &idempotencyv1.MarkLabelledResponse{}, err
}

// put expects the entry with the request's key to be loaded, if there is one.
func (l *ledger) put(req *idempotencyv1.PutRequest, maxQueued int32) error {
	switch {
	case l.closed():
		return fault.Deleting.Errorf("the session is being deleted")
	case l.head.GetGeneration() > req.GetGeneration():
		l.entry = nil // A delete has come between the caller's look at the record and now.
		return nil
	case l.entry == nil:
		if err := l.admit(req, maxQueued); err != nil {
			return err
		}
		l.insert(req)
	case l.entry.GetTurn().GetInput() != req.GetInput():
		return fault.KeyReused.Errorf("idempotencyKey was used for turn %s, with other input", l.entry.GetTurn().GetTurnId())
	}
	if req.GetStartFence() == 0 || !l.entryIsQueued() {
		return nil
	}
	if l.head.GetRunning() != nil || l.head.GetQueued() > 1 {
		return errBusy()
	}
	if l.hasHandedBack(req.GetStartFence()) {
		return fault.LeaseLost.Errorf("the claim has been released")
	}
	l.start(req.GetStartFence(), req.GetHolderId())
	return nil
}

func errBusy() error { return fault.Busy.Errorf("the session has a queued or running turn") }

func (l *ledger) admit(req *idempotencyv1.PutRequest, maxQueued int32) error {
	if resumes := req.GetResumes(); resumes != "" {
		// The caller's look at the record may be stale: committed_turn_id shows a turn that has committed since.
		last := resumes == req.GetSuspendedTurnId() && cmp.Or(l.head.GetCommittedTurnId(), resumes) == resumes
		switch {
		case l.head.GetResumedTurnId() == resumes:
			return fault.NotResumable.Errorf("turn %s has been resumed already", resumes)
		case !last:
			return fault.NotResumable.Errorf("turn %s is not a suspended turn that is the session's last", resumes)
		case l.busy():
			return fault.NotResumable.Errorf("other input has come after turn %s", resumes)
		}
	}
	switch {
	case l.busy() && (req.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_REJECT || req.GetStartFence() != 0):
		return errBusy()
	case l.head.GetQueued() >= maxQueued:
		return fault.QueueFull.Errorf("the session has %d queued turns, which is the limit", maxQueued)
	case l.publishingIsStuck():
		return fault.ServiceUnavailable.Errorf("the results of %d turns are still waiting to be published", len(l.head.GetUnsettled()))
	}
	return nil
}

func (l *ledger) insert(req *idempotencyv1.PutRequest) {
	l.head.Generation, l.head.Agent = req.GetGeneration(), req.GetAgent()
	l.head.ResumedTurnId = cmp.Or(req.GetResumes(), l.head.GetResumedTurnId())
	l.head.LastSeq++
	if req.GetChangesLabels() {
		seqs := append(l.head.GetLabellingSeqs(), l.head.GetLastSeq())
		l.head.LabellingSeqs = seqs[max(len(seqs)-maxLabelling, 0):]
	}
	if running := l.head.GetRunning(); running != nil && req.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_INTERRUPT {
		running.Interrupted = true
	}
	l.entry = &idempotencyv1.Entry{Seq: l.head.GetLastSeq(), KnowsLabels: req.GetKnowsLabels(), Turn: &sessionv1.Turn{
		TurnId:      turnid.New(l.head.GetLastSeq() - l.head.GetSeqOffset()),
		State:       sessionv1.TurnState_TURN_STATE_QUEUED,
		Input:       req.GetInput(),
		Resumes:     req.GetResumes(),
		Priority:    cmp.Or(req.GetPriority(), sessionv1.Priority_PRIORITY_NEXT),
		MaxAttempts: max(req.GetMaxAttempts(), 1),
		CreatedAt:   timestamppb.New(l.now),
		Traceparent: req.GetTraceparent(),
		Labels:      req.GetLabels(),
	}}
	l.inserted, l.entryChanged = true, true
	l.enqueue()
}

func (l *ledger) markLabelled(seq int64) {
	l.head.LabellingSeqs = slices.DeleteFunc(l.head.LabellingSeqs, func(listed int64) bool { return listed == seq })
}
