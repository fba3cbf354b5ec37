package simulation

import (
	"context"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// The checks read the services directly, past the network and any planted bug.

func ask[Req, Res any](method func(context.Context, Req) (Res, error), req Req) Res {
	res, err := method(context.Background(), req)
	if err != nil {
		panic(err)
	}
	return res
}

func (w *world) record(s *session) *recordsv1.Head {
	return ask(w.records.Load, &recordsv1.LoadRequest{SessionKey: s.key}).GetHead()
}

func (w *world) head(s *session) *idempotencyv1.Head { return w.find(s, "").GetHead() }

func (w *world) find(s *session, turnID string) *idempotencyv1.View {
	return ask(w.ledger.Find, &idempotencyv1.FindRequest{SessionKey: s.key, TurnId: turnID}).GetView()
}

func (w *world) liveLease(s *session) *leasev1.Lease {
	return ask(w.leases.FindHolder, &leasev1.FindHolderRequest{SessionKey: s.key}).GetLease()
}

// observe checks the inner calls whose moment matters, which no client can see.
func (w *world) observe(from *request, req proto.Message, forward func() (proto.Message, error)) (proto.Message, error) {
	s := w.sessionOf(req)
	var record *recordsv1.Head
	var rival *leasev1.Lease
	var open *chain
	switch req := req.(type) {
	case *idempotencyv1.InterruptRequest:
		if req.GetReopen() {
			break
		}
		if w.noteInterrupt(s, req); req.GetRequestId() == s.cleared.requestID {
			from.cleared = s.cleared
		}
	case *idempotencyv1.CancelCallRequest:
		w.noteCancelled(s)
	case *idempotencyv1.PutRequest:
		open = s.openChain(w.head(s))
	case *recordsv1.WriteRequest, *recordsv1.WriteStepRequest, *recordsv1.RaiseFenceRequest:
		record = w.record(s)
	case *leasev1.TryAcquireRequest:
		rival = w.liveLease(s)
	}
	res, err := forward()
	if err != nil {
		return nil, err
	}
	switch res := res.(type) {
	case *recordsv1.WriteResponse:
		if res.GetHead().GetRecord().GetVersion() != record.GetRecord().GetVersion() {
			w.written(s, req.(*recordsv1.WriteRequest), record)
		}
	case *recordsv1.WriteStepResponse:
		w.stepWritten(s, req.(*recordsv1.WriteStepRequest), record, res.GetStep())
	case *recordsv1.BeginRunResponse:
		if res.GetBase() != nil {
			w.checkBase(s, s.turn(req.(*recordsv1.BeginRunRequest).GetTurnId()), res.GetBase())
		}
	case *recordsv1.RaiseFenceResponse:
		if res.GetHead().GetHolderId() == "" && record.GetHolderId() != "" {
			s.fencedBy, s.fencedOff = from, record.GetHolderId()
		}
		if req.(*recordsv1.RaiseFenceRequest).IfLastTurnId != nil {
			w.checkAbandoned(s)
		}
	case *leasev1.TryAcquireResponse:
		if res.GetLease() != nil && rival != nil {
			w.violate(oneLease, s, "%s wins the lease that %s has", res.GetLease().GetHolderId(), rival.GetHolderId())
		} else if res.GetLease() != nil {
			s.wonBy = from
		}
	case *leasev1.ExtendWorkerResponse:
		w.checkExtension(req.(*leasev1.ExtendWorkerRequest), res.GetExtended())
	case *idempotencyv1.StartResponse:
		if res.GetStarted() {
			w.checkStart(s, res.GetView())
		}
	case *idempotencyv1.InterruptResponse:
		if req.(*idempotencyv1.InterruptRequest).GetReopen() {
			w.reopened(s, res.GetView().GetEntry().GetTurn())
		}
	case *idempotencyv1.RecoverResponse:
		if shown := res.GetView().GetEntry().GetTurn(); res.GetRecovered() {
			s.turn(shown.GetTurnId()).recoveredAt[shown.GetAttempt()] = w.step
		}
	case *idempotencyv1.PutResponse:
		if res.GetInserted() {
			w.inserted(s, req.(*idempotencyv1.PutRequest), res.GetView().GetEntry().GetTurn(), open)
		}
		w.checkStart(s, res.GetView())
	case *idempotencyv1.CloseResponse:
		if running := s.openChain(res.GetHead()); running != nil && res.GetHead().GetClosedAt() != nil {
			running.mayStop = true
		}
	}
	return res, nil
}

func (w *world) checkExtension(req *leasev1.ExtendWorkerRequest, extended bool) {
	key := req.GetWorkerKey()
	if extended {
		w.extendedTo[key] = w.clock().Add(req.GetTtl().AsDuration())
	} else if w.clock().Before(w.extendedTo[key]) && !w.leaseStore.forgot {
		w.violate(oneLease, nil, "the lease of worker %s ends early", key)
	}
}

// inserted takes the chain that was open before the turn came.
func (w *world) inserted(s *session, put *idempotencyv1.PutRequest, shown *sessionv1.Turn, open *chain) {
	if put.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_INTERRUPT {
		open.stop()
	}
	if t := w.saw(w.step, s, shown); put.GetRetries() != "" {
		t.chain.interrupted = false
	}
}

func (w *world) written(s *session, write *recordsv1.WriteRequest, before *recordsv1.Head) {
	if write.GetUnclaimed() != nil {
		if before.GetHolderId() != "" {
			w.violate(oneWriter, s, "%s is written without a claim, when %s can write too", write.GetWriteId(), before.GetHolderId())
		}
		return
	}
	w.checkWriter(s, &recordsv1.Writer{Fence: write.GetFence(), HolderId: write.GetHolderId()}, before)
	switch change := write.GetChange(); {
	case change.GetCommit() != nil:
		w.noteCommit(s, s.turn(change.GetTurnId()), change.GetCommit())
	case change.GetTurnId() == "":
		w.wroteBetweenTurns(s)
	}
}

func (w *world) checkWriter(s *session, by *recordsv1.Writer, before *recordsv1.Head) {
	superseded := by.GetFence() < s.newest.Fence && !w.recordStore.forgot
	if superseded || by.GetFence() != before.GetFence() || by.GetHolderId() != before.GetHolderId() {
		w.violate(oneWriter, s, "%s writes under fence %d, when the record has %d", by.GetHolderId(), by.GetFence(), before.GetFence())
	}
}

// checkRevoked looks at a reclaim and a raising of the fence once both have run to their ends. One of the two must have ended the lease.
func (w *world) checkRevoked(ended *request) {
	whole := func(r *request) bool { return r != nil && r.done && !r.cutShort }
	for _, s := range w.sessions {
		if (ended == s.wonBy || ended == s.fencedBy) && whole(s.wonBy) && whole(s.fencedBy) &&
			w.liveLease(s).GetHolderId() == s.fencedOff && w.record(s).GetHolderId() != s.fencedOff {
			w.violate(leaseRevoked, s, "%s still has the lease after %s and %s", s.fencedOff, s.wonBy, s.fencedBy)
		}
	}
}
