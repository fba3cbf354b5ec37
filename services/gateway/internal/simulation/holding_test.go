package simulation

import (
	"cmp"
	"errors"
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

	// committed means that the last call was a commit, so that no turn is running.
	running, committed bool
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
			h.committed = h.run(started)
			if h.running = false; h.committed {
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
		if w.mishap(0.1) && h.session.parent == nil {
			h.committed = false
			if started := h.begin(); started != nil {
				return started
			}
		}
		if w.mix.durable && h.committed && w.mishap(0.15) {
			h.writeBetweenTurns()
		}
		if h.committed = false; h.sdk != nil {
			w.await(time.Hour, func() bool { return h.inputWaiting || h.yield || h.lost })
		}
		if h.inputWaiting = false; h.yield || h.lost {
			return nil
		}
		started, err := newCall("NextTurn", h.session, func(r *request) (*protocol.Started, error) {
			started, err := r.StartNext(r, h.claim, w.handler())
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
		started, err := r.Begin(r, h.claim, &sessionv1.BeginTurnRequest{Input: input.GetInput(), IdempotencyKey: input.GetIdempotencyKey(), Durable: w.mix.durable}, "")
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

// write is a checkpoint that leaves the transcript as messages.
func (h *holding) write(change *recordsv1.Change, messages []string, stays bool) error {
	version := h.version
	record, err := persist(h, "Rewrite", func(r *request) (*recordsv1.Head, error) {
		record, err := r.WriteRecord(r, h.claim, &recordsv1.WriteRequest{WriteId: change.GetLink().GetWriteId(), IfVersion: &version, Change: change})
		if err == nil && stays {
			h.w.promise(h.claim, lastOf(messages))
		}
		return record, err
	})
	if h.wrote(record, change, messages); err == nil && h.version < 0 {
		return errCopyStale
	}
	return err
}

var errCopyStale = errors.New("the record is not as the worker has written it")

// writeBetweenTurns is refused while a durable chain is open.
func (h *holding) writeBetweenTurns() {
	if h.version >= 0 {
		text := h.w.newMessage(h.session, h.transcript)
		_ = h.write(&recordsv1.Change{Messages: []string{text}, Link: h.link()}, append(slices.Clip(h.transcript), text), true) // The next turn reads the transcript again.
	}
}

func (h *holding) link() *recordsv1.Link {
	return &recordsv1.Link{AfterWriteId: h.lastWriteID, WriteId: h.w.name("w")}
}

func (h *holding) wrote(record *recordsv1.Head, change *recordsv1.Change, messages []string) {
	h.transcript, h.version, h.lastWriteID = messages, h.version+1, change.GetLink().GetWriteId()
	if now := record.GetRecord(); now == nil || now.GetVersion() != h.version || int(now.GetMessageCount()) != len(h.transcript) {
		h.version = -1
	}
}
