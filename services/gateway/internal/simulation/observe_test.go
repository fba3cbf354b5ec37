package simulation

import (
	"cmp"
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
	switch req.(type) {
	case *recordsv1.WriteRequest, *recordsv1.RaiseFenceRequest:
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
			w.checkWriter(s, req.(*recordsv1.WriteRequest), record)
		}
	case *recordsv1.RaiseFenceResponse:
		if res.GetHead().GetHolderId() == "" && record.GetHolderId() != "" {
			s.fencedBy, s.fencedOff = from, record.GetHolderId()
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
			w.checkStart(s, w.saw(w.step, s, res.GetView().GetEntry().GetTurn()))
		}
	case *idempotencyv1.RecoverResponse:
		if shown := res.GetView().GetEntry().GetTurn(); res.GetRecovered() {
			s.turn(shown.GetTurnId()).recoveredAt[shown.GetAttempt()] = w.step
		}
	case *idempotencyv1.PutResponse:
		if res.GetInserted() && req.(*idempotencyv1.PutRequest).GetOnBusy() == sessionv1.OnBusy_ON_BUSY_INTERRUPT {
			s.allowStop(res.GetView().GetHead())
		}
	case *idempotencyv1.CloseResponse:
		if res.GetHead().GetClosedAt() != nil {
			s.allowStop(res.GetHead())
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

func (s *session) allowStop(head *idempotencyv1.Head) {
	if run := head.GetRunning(); run != nil {
		s.turn(run.GetTurnId()).mayStop = true
	}
}

func (w *world) checkWriter(s *session, write *recordsv1.WriteRequest, before *recordsv1.Head) {
	superseded := write.GetFence() < s.newest.Fence && !w.recordStore.forgot
	if superseded || write.GetFence() != before.GetFence() || write.GetHolderId() != before.GetHolderId() {
		w.violate(oneWriter, s, "%s writes under fence %d, when the record has %d", write.GetHolderId(), write.GetFence(), before.GetFence())
	}
}

var ranks = map[sessionv1.Priority]int{sessionv1.Priority_PRIORITY_NOW: -1, sessionv1.Priority_PRIORITY_LATER: 1}

func (w *world) checkStart(s *session, started *turn) {
	if started.interrupted {
		w.violate(interruptsLand, s, "%s starts after its interrupt was acknowledged", started.id)
	}
	for _, t := range s.turns {
		if t.acknowledgedAt == 0 || t.final != nil || t == started {
			continue
		}
		goesFirst := cmp.Or(ranks[t.submission.GetPriority()]-ranks[started.submission.GetPriority()], t.acknowledgedAt-started.submission.sentAt) < 0
		if goesFirst && w.find(s, t.id).GetEntry().GetTurn().GetState() == sessionv1.TurnState_TURN_STATE_QUEUED {
			w.violate(order, s, "%s starts while %s waits", started.id, t.id)
		}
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
