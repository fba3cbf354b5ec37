package simulation

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
)

func (w *world) runCaller(s *session) {
	pace := time.Duration(len(w.roots)) * pick(w, 500*time.Millisecond, time.Second)
	if w.mix.waits > 0 {
		pace *= 2
	}
	for ; !w.calm; w.sleep(w.upTo(pace)) {
		w.errand(func() { w.submit(s) })
		if w.chance(w.mix.yield) {
			w.errand(func() { w.requestYield(s) })
		}
		if w.chance(w.mix.yield / 2) {
			w.errand(func() { w.writeUnclaimed(s) })
		}
		if w.mix.chains && w.chance(w.mix.interrupt/2) {
			w.errand(func() { w.interruptAll(s) })
		}
		if w.chance(w.mix.deletion) {
			w.errand(func() { w.delete(s) })
		}
	}
}

func (w *world) submitCall(s *session, req *sessionv1.SubmitRequest) call[*turn] {
	if req.GetInput() != "" {
		w.noteSubmission(s, req)
	}
	return newCall("Submit", s, func(r *request) (*turn, error) {
		view, err := r.Submit(r, s.key, req, "", nil)
		if err != nil {
			return nil, err
		}
		return w.acknowledged(r, s, view.GetEntry().GetTurn(), view.GetHead().GetGeneration()), nil
	})
}

func (w *world) newInput() *sessionv1.SubmitRequest {
	name := w.name("in")
	return &sessionv1.SubmitRequest{Agent: agent, Input: name + "$\x00", IdempotencyKey: name}
}

func (w *world) submit(s *session) {
	req := w.newInput()
	req.MaxAttempts = pick[int32](w, 0, 1, 2, 3)
	req.Priority = pick(w, sessionv1.Priority_PRIORITY_NOW, sessionv1.Priority_PRIORITY_NEXT, sessionv1.Priority_PRIORITY_LATER)
	if w.chance(0.2) {
		req.OnBusy = pick(w, sessionv1.OnBusy_ON_BUSY_REJECT, sessionv1.OnBusy_ON_BUSY_INTERRUPT)
	}
	if w.chance(w.mix.steer) {
		req.OnBusy = sessionv1.OnBusy_ON_BUSY_STEER
	}
	if w.chance(w.mix.timers) {
		req.Timeout = durationpb.New(w.upTo(lease))
	}
	if req.GetOnBusy() == sessionv1.OnBusy_ON_BUSY_UNSPECIFIED && w.chance(w.mix.timers) {
		req.NotBefore = timestamppb.New(w.clock().Add(w.upTo(2 * lease)))
	}
	if w.chance(0.1) {
		req.Labels = map[string]string{"by": req.GetIdempotencyKey()}
	}
	send := call[*turn].retry
	if w.chance(0.1) {
		req.IdempotencyKey, send = "", call[*turn].try
	}
	t, err := send(w.submitCall(s, req), w)
	if err != nil {
		return
	}
	if w.mix.chains && w.chance(0.15) {
		w.errand(func() { w.follow(s, t) })
	}
	w.sleep(w.upTo(pick(w, 20*time.Millisecond, lease)))
	if w.chance(w.mix.interrupt) {
		w.interrupt(s, t)
	} else if shown, err := w.getTurn(s, t).try(w); err == nil && shown.GetState() == suspended {
		w.errand(func() { w.resumeTurn(s, t) })
		w.resumeTurn(s, t)
	}
}

func (w *world) resumeTurn(s *session, suspended *turn) {
	req := w.newInput()
	req.Resumes = suspended.id
	// The audit counts those that were accepted.
	if t, err := w.submitCall(s, req).retry(w); err == nil && w.mishap(w.mix.interrupt) {
		w.interrupt(s, t)
		w.resumeTurn(s, suspended)
	}
}

func (w *world) getTurn(s *session, t *turn) call[*sessionv1.Turn] {
	return newCall("GetTurn", s, func(r *request) (*sessionv1.Turn, error) {
		view, err := r.FindTurn(r, s.key, t.id)
		w.saw(r.began, s, view.GetEntry().GetTurn())
		return view.GetEntry().GetTurn(), err
	})
}

// interrupt makes the turn's handler run until it hears of that.
func (w *world) interrupt(s *session, t *turn) {
	t.mustStop = true
	t.mustStop = w.sendInterrupt(s, &sessionv1.InterruptRequest{TurnId: t.id}) == nil
}

// disturbSuspension may stop or delete a session at the worst time: while its waits open and its sub-agents start.
func (w *world) disturbSuspension(s *session, t *turn) {
	soon := func(do func()) {
		w.errand(func() {
			w.sleep(w.upTo(pick(w, 2*time.Millisecond, 15*time.Millisecond, 50*time.Millisecond)))
			do()
		})
	}
	if s.parent == nil && w.mishap(w.mix.interrupt) {
		soon(func() { w.interrupt(s, t) })
	} else if w.mishap(w.mix.deletion) {
		soon(func() { w.delete(s) })
	}
}

// follow waits for the end of a turn's chain, or of the one that has taken its input.
func (w *world) follow(s *session, t *turn) {
	for ; ; w.sleep(w.upTo(lease)) {
		latest, err := newCall("Follow", s, func(r *request) (*sessionv1.Turn, error) {
			view, err := r.FindTurn(r, s.key, t.id)
			if err == nil {
				view, err = r.Latest(r, s.key, view)
			}
			return view.GetEntry().GetTurn(), err
		}).retry(w)
		if err != nil {
			return
		}
		if protocol.IsFollowed(latest, sessionv1.Follow_FOLLOW_TO_END, false) {
			if len(latest.GetWaits()) > 0 && !s.turn(latest.GetTurnId()).chain.mayStop {
				w.violate(answeredOnce, s, "following %s ends at %s, whose waits nobody has cancelled", t.id, latest.GetTurnId())
			}
			return
		}
	}
}

// interruptAll stops whichever chain is open, and perhaps ends the queued turns.
func (w *world) interruptAll(s *session) {
	w.sleep(w.upTo(lease))
	if !w.calm {
		_ = w.sendInterrupt(s, &sessionv1.InterruptRequest{Queued: w.chance(0.6), RequestId: w.name("stop")}) // The checks go by the ledger's writes.
	}
}

func (w *world) sendInterrupt(s *session, req *sessionv1.InterruptRequest) error {
	_, err := command("Interrupt", s, func(r *request) error {
		res, err := r.Interrupt(r, s.key, "", req)
		if w.saw(r.began, s, res.GetTurn()); err == nil && req.GetQueued() && !s.deleted {
			w.checkCleared(s, r.cleared, res.GetTurns())
		}
		return err
	}).retry(w)
	return err
}

// runRetrier retries the session's latest turn if that has failed, now and then twice at once.
func (w *world) runRetrier(s *session) {
	for ; !w.calm; w.sleep(w.upTo(200 * time.Millisecond)) {
		latest := w.find(s, w.head(s).GetLatestTurnId()).GetEntry().GetTurn()
		if !didFail(latest) || !w.chance(w.mix.retry) {
			continue
		}
		w.saw(w.step, s, latest)
		retry := func() {
			_, _ = w.submitCall(s, &sessionv1.SubmitRequest{Retries: latest.GetTurnId(), IdempotencyKey: w.name("again")}).retry(w) // The audit counts those that were accepted.
		}
		for range pick(w, 1, 1, 2) {
			w.errand(retry)
		}
	}
}

func (w *world) requestYield(s *session) {
	force := w.chance(0.7)
	// It does most harm to a turn that is running.
	for tries := 0; tries < 20 && w.handling(s) == nil; tries++ {
		w.sleep(w.upTo(100 * time.Millisecond))
	}
	if w.calm {
		return
	}
	_, _ = command("RequestYield", s, func(r *request) error { return r.RequestYield(r, s.key, nil, force) }).try(w) // It promises nothing.
}

func (w *world) delete(s *session) {
	s.deleted = true
	record := w.record(s)
	generation := record.GetGeneration()
	_, err := command("Delete", s, func(r *request) error { return r.Delete(r, s.key, &generation) }).retry(w)
	if err != nil || record.GetRecord() != nil && min(w.record(s).GetGeneration(), w.head(s).GetGeneration()) <= generation {
		w.violate(deleteErases, s, "generation %d is still there after a Delete that gave %v", generation, err)
	}
	if record.GetRecord() != nil {
		w.checkNoOrphans(s, generation+1)
	}
}

// probe shows that a session works again when the faults are over.
func (w *world) probe(s *session) {
	t, err := w.submitCall(s, w.newInput()).retry(w)
	if s.probe = t; err != nil {
		w.violate(progress, s, "a Submit after the faults is refused: %v", err)
	}
}

func (w *world) runReader(s *session) {
	var cursor *signalv1.Position
	for ; ; w.sleep(w.upTo(2 * time.Second)) {
		after := cursor
		page, err := newCall("Events", s, func(r *request) (*signalv1.ReadResponse, error) {
			return w.events.Read(r, &signalv1.ReadRequest{SessionKey: s.key, After: after})
		}).retry(w)
		if fault.CursorExpired.Is(err) && !s.deleted {
			w.violate(noSilentGap, s, "a cursor has expired, though all events are kept")
		}
		w.checkPage(s, after, page)
		cursor = page.GetNext()
	}
}

// writeUnclaimed puts a value from outside any turn, unless a worker holds the session.
func (w *world) writeUnclaimed(s *session) {
	w.sleep(w.upTo(lease))
	id := w.name("put")
	_, _ = command("WriteRecord", s, func(r *request) error { // The checks go by the record's writes.
		_, _, err := r.TryWriteUnclaimed(r, &recordsv1.WriteRequest{
			SessionKey: s.key, WriteId: id, Unclaimed: &recordsv1.Unclaimed{Agent: agent}, Change: &recordsv1.Change{Values: map[string][]byte{id: nil}},
		})
		return err
	}).retry(w)
}
