package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/gateway/internal/protocol"
)

// A holding is a worker's side of one claim.
type holding struct {
	*worker
	task    *task
	session *session
	claim   protocol.Claim

	// transcript is the worker's copy, as of version. That is -1 while there is none to trust.
	transcript  []string
	version     int64
	lastWriteID string

	// These are what the worker has heard.
	inputWaiting, yield, lost bool
	stopped                   []string

	running bool
}

func (h *holding) id() int64 { return protocol.ClaimID(h.claim.SessionKey, h.claim.HolderID) }

func (h *holding) stop(turnID string) {
	if turnID != "" {
		h.w.toldToStop(h.session, turnID)
		h.stopped = append(h.stopped, turnID)
	}
}

// serve runs turns until it gives the session up.
func (h *holding) serve(started *protocol.Started) {
	w := h.w
	for ; ; started = nil {
		if started == nil {
			started = h.nextTurn()
		}
		// An earlier call may have started a turn that no handler has had.
		back := protocol.HandBack{Requeue: true}
		if started != nil && !w.mishap(w.mix.mischief) && h.loadTranscript(started) {
			h.running = true
			committed := h.run(started)
			if h.running = false; committed {
				continue
			}
			back = pick(w, protocol.HandBack{}, protocol.HandBack{BegunTurnID: started.Turn.GetTurnId()})
		}
		h.release(back)
		return
	}
}

// release may give up, which leaves the lease to its expiry or to a heartbeat.
func (h *holding) release(back protocol.HandBack) {
	w := h.w
	release := command("Release", h.session, func(r *request) error { return r.Release(r, h.claim, back) })
	if w.mishap(2 * w.mix.mischief) {
		w.logf(h.session, "%s drops claim %s", h.name, h.claim.HolderID)
	} else if _, err := release.retry(w); err != nil {
		w.violate(cleanErrors, h.session, "Release is refused: %v", err)
	}
}

// nextTurn returns nil when it is time to give the session up. An SDK's worker may keep it for ever, and asks only after a hint.
func (h *holding) nextTurn() *protocol.Started {
	w := h.w
	for h.sdk == nil || !w.mishap(0.2) {
		if w.mishap(0.1) {
			if started := h.begin(); started != nil {
				return started
			}
		}
		if h.sdk != nil {
			w.await(time.Hour, func() bool { return h.inputWaiting || h.yield || h.lost })
		}
		if h.inputWaiting = false; h.yield || h.lost {
			return nil
		}
		started, err := newCall("NextTurn", h.session, func(r *request) (*protocol.Started, error) {
			started, err := r.StartNext(r, h.claim, protocol.Handler{})
			w.handedOut(r, h.claim, started)
			return started, err
		}).retry(w)
		if started != nil || err != nil || h.sdk == nil {
			return started
		}
	}
	return nil
}

func (h *holding) begin() *protocol.Started {
	w, input := h.w, h.w.newInput()
	w.noteSubmission(h.session, input)
	started, err := newCall("BeginTurn", h.session, func(r *request) (*protocol.Started, error) {
		started, err := r.Begin(r, h.claim, &sessionv1.BeginTurnRequest{Input: input.GetInput(), IdempotencyKey: input.GetIdempotencyKey()}, "")
		if err != nil || protocol.HasEnded(started.Turn) {
			return nil, err
		}
		w.acknowledged(r, h.session, started.Turn, h.claim.Generation)
		w.handedOut(r, h.claim, started)
		return started, nil
	}).retry(w)
	h.lost = h.lost || fault.LeaseLost.Is(err)
	return started
}

func (h *holding) loadTranscript(started *protocol.Started) bool {
	if h.version == started.Version {
		return true
	}
	page, err := newCall("ReadTranscript", h.session, func(r *request) (*recordsv1.ReadMessagesResponse, error) {
		return h.w.clients.Records.ReadMessages(r, &recordsv1.ReadMessagesRequest{SessionKey: h.session.key, WithHead: true})
	}).retry(h.w)
	h.transcript, h.version = h.w.checkTranscript(h.session, page), page.GetVersion()
	h.lastWriteID = page.GetHead().GetRecord().GetLastWriteId()
	return err == nil
}

// run is the turn's handler. It reports whether it has committed.
func (h *holding) run(started *protocol.Started) bool {
	w := h.w
	t := w.begun(h.session, started.Turn)
	w.logf(h.session, "%s begins %s under %s", h.name, t.id, h.claim.HolderID)
	var emitted int64
	stopped := func() bool { return slices.Contains(h.stopped, t.id) }
	// A ledger that has lost writes may have lost the interrupt.
	for steps := w.rand.IntN(4); !stopped() && (steps > 0 || t.mustStop && !w.restored()); steps-- {
		think := pick(w, 10*time.Millisecond, 200*time.Millisecond, lease/2)
		if w.await(w.upTo(think), func() bool { return h.lost }) && !h.reclaim() || w.mishap(w.mix.mischief) {
			return false
		}
		var err error
		if steps > 0 && w.chance(0.4) {
			err = h.checkpoint(t)
		} else {
			err = h.emit(started.Turn, &emitted)
		}
		if fault.LeaseLost.Is(err) {
			return false
		}
		if err != nil || h.version < 0 {
			break
		}
	}
	state := sessionv1.TurnState_TURN_STATE_SUCCEEDED
	if stopped() {
		state = sessionv1.TurnState_TURN_STATE_INTERRUPTED
	} else if w.mishap(0.15) {
		state = sessionv1.TurnState_TURN_STATE_SUSPENDED
	}
	last := protocol.Emission{Claim: h.claim, TurnID: t.id, Seq: &emitted}
	if w.chance(0.5) {
		last.Events = []string{w.newEvent(h.session, started.Turn, emitted)}
	}
	err := h.complete(started, last, state, h.version >= 0)
	if fault.InvalidField.Is(err) || fault.VersionMismatch.Is(err) {
		// The record has lost a checkpoint.
		h.version = -1
		err = h.complete(started, last, sessionv1.TurnState_TURN_STATE_FAILED, false)
	}
	return err == nil
}

// reclaim reports whether the claim is good again. A worker in curl may not know how to.
func (h *holding) reclaim() bool {
	if h.lost = false; h.sdk == nil {
		return !h.w.mishap(0.2) && h.reclaimUnder("")
	}
	for key := h.sdk.registered.Key; !h.reclaimUnder(key); {
		tried := key
		if key = h.sdk.currentKey(); key == tried {
			return false
		}
	}
	return true
}

func (h *holding) reclaimUnder(workerKey string) bool {
	_, err := command("Reclaim", h.session, func(r *request) error { return r.Reclaim(r, h.claim, workerKey) }).retry(h.w)
	return err == nil
}

// persist repeats a call of a running turn after each reclaim.
func persist[Reply any](h *holding, method string, handler func(*request) (Reply, error)) (Reply, error) {
	for {
		if reply, err := newCall(method, h.session, handler).retry(h.w); !fault.LeaseLost.Is(err) || !h.reclaim() {
			return reply, err
		}
	}
}

func (h *holding) emit(of *sessionv1.Turn, emitted *int64) error {
	emission := protocol.Emission{Claim: h.claim, TurnID: of.GetTurnId(), Seq: new(*emitted)}
	for range 1 + h.w.rand.IntN(2) {
		emission.Events = append(emission.Events, h.w.newEvent(h.session, of, *emitted))
		*emitted++
	}
	_, err := persist(h, "Emit", func(r *request) (none struct{}, _ error) {
		if h.sdk == nil {
			if err := r.Prove(r, h.claim); err != nil {
				return none, err
			}
		}
		refusals, err := r.Emit(r, []protocol.Emission{emission})
		if err = cmp.Or(err, refusals[0]); err == nil {
			h.w.promise(h.claim, emission.Events...)
		}
		return none, err
	})
	return err
}

// newMessage has what a database that parses JSON would change.
func (h *holding) newMessage() string {
	m := &message{session: h.session, text: fmt.Sprintf(`{"%s":1,"k":1,"k":2}`, h.w.name("m"))}
	if len(h.transcript) > 0 {
		m.after = h.transcript[len(h.transcript)-1]
	}
	h.w.messages[m.text] = m
	return m.text
}

func (h *holding) checkpoint(t *turn) error {
	text, version := h.newMessage(), h.version
	link := h.link(text)
	record, err := persist(h, "Append", func(r *request) (*recordsv1.Head, error) {
		change := &recordsv1.Change{TurnId: t.id, Messages: []string{text}, Link: link}
		record, err := r.WriteRecord(r, h.claim, &recordsv1.WriteRequest{WriteId: text, IfVersion: &version, Change: change})
		if err == nil {
			h.w.promise(h.claim, text)
		}
		return record, err
	})
	h.wrote(record, text)
	return err
}

// link gives a write the text of its message as its id.
func (h *holding) link(text string) *recordsv1.Link {
	return &recordsv1.Link{AfterWriteId: h.lastWriteID, WriteId: text}
}

func (h *holding) wrote(record *recordsv1.Head, text string) {
	h.transcript, h.version, h.lastWriteID = append(h.transcript, text), h.version+1, text
	if now := record.GetRecord(); now == nil || now.GetVersion() != h.version || int(now.GetMessageCount()) != len(h.transcript) {
		h.version = -1
	}
}

// complete answers with the text of its message, so that the checks can tell whose commit a turn has.
func (h *holding) complete(started *protocol.Started, last protocol.Emission, state sessionv1.TurnState, withMessage bool) error {
	w, turnID := h.w, started.Turn.GetTurnId()
	text, keep, run, release := h.newMessage(), int32(len(h.transcript)), pick(w, &started.Run, nil), h.yield
	w.messages[text].commitOf = turnID
	link := h.link(text)
	type reply struct {
		record       *recordsv1.Head
		inputWaiting bool
	}
	res, err := persist(h, "CompleteTurn", func(r *request) (reply, error) {
		change := &recordsv1.Change{TurnId: turnID, Side: &recordsv1.Change_Commit{Commit: &recordsv1.Commit{State: state, Answer: text}}}
		if withMessage {
			change.Keep, change.Messages, change.Link = &keep, []string{text}, link
		}
		last.Claim = h.claim
		record, view, err := r.Complete(r, last, change, run)
		if err != nil {
			return reply{}, err
		}
		w.promise(h.claim, last.Events...)
		if w.committed(r, h.claim, view.GetEntry().GetTurn(), text); release {
			err = r.Release(r, h.claim, protocol.HandBack{})
		}
		return reply{record, view.GetHead().GetQueued() > 0}, err
	})
	if h.inputWaiting = h.inputWaiting || res.inputWaiting; withMessage {
		h.wrote(res.record, text)
	}
	return err
}
