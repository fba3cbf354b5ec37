package simulation

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// unfinished returns something that is still to happen, as the violation that it is if it never does.
func (w *world) unfinished() *violation {
	for _, s := range w.sessions {
		head, held := w.head(s), w.liveLease(s)
		if run := head.GetRunning(); run != nil && s.turn(run.GetTurnId()).chain.interrupted && !w.restored() {
			return &violation{interruptsLand, s, fmt.Sprintf("%s is interrupted, and runs for ever", run.GetTurnId())}
		}
		if head.GetRunning() != nil || head.GetQueued() > 0 || head.GetClosedAt() != nil || head.GetChain() != nil ||
			len(head.GetUnsettled())+len(head.GetScheduled())+len(head.GetOutbox()) > 0 {
			return &violation{progress, s, "the ledger stays at " + show(head)}
		}
		knows := func(k *worker) bool {
			return slices.ContainsFunc(k.holdings, func(h *holding) bool { return h.claim.HolderID == held.GetHolderId() })
		}
		if held != nil && !slices.ContainsFunc(w.workers, knows) {
			return &violation{progress, s, "no worker knows of the lease " + show(held)}
		}
	}
	if w.errands > 0 {
		return &violation{progress, nil, "a caller never gets a verdict"}
	}
	return nil
}

// audit reads all that is left of a session, and compares it with what the clients were told.
func (w *world) audit(s *session) {
	generation := w.head(s).GetGeneration()
	entries := w.entries(s, 0)
	var transcript []string
	if w.record(s).GetRecord() != nil {
		transcript = w.checkTranscript(s, ask(w.records.ReadMessages, &recordsv1.ReadMessagesRequest{SessionKey: s.key}))
	}
	events := ask(w.signals.Read, &signalv1.ReadRequest{SessionKey: s.key}).GetEvents()

	listed := w.auditTurns(s, entries, transcript)
	for _, t := range s.turns {
		if t.acknowledgedAt > 0 && t.generation == generation && !slices.Contains(listed, t) {
			w.violate(nothingLost, s, "%s was acknowledged, and is not in the ledger", t.id)
		}
	}
	data, results := w.auditStream(s, events)
	for _, t := range listed {
		if !results[t] {
			w.violate(noSilentGap, s, "the result of %s is not in the stream", t.id)
		}
	}
	for _, text := range s.promised[generation] {
		if w.messages[text] != nil && !slices.Contains(transcript, text) {
			w.violate(writesStay, s, "the message %s is gone", text)
		}
		if w.emitted[text] != nil && !slices.Contains(data, text) {
			w.violate(noSilentGap, s, "the event %q was acknowledged, and is not in the stream", text)
		}
	}
	w.auditChains(s, entries, events)
	w.auditUsage(s, entries)
	if w.checkNoOrphans(s, generation); s.probe == nil {
		return
	}
	if final := s.probe.final; final.GetState() != succeeded || !slices.Contains(transcript, final.GetAnswer()) || !results[s.probe] {
		w.violate(progress, s, "%s came after the faults, and has not succeeded in the ledger, the record and the stream: %s", s.probe.id, show(final))
	}
}

func (w *world) auditTurns(s *session, entries []*idempotencyv1.Entry, transcript []string) (listed []*turn) {
	continued, started := map[string]bool{}, map[string]bool{}
	for _, entry := range entries {
		t := w.saw(w.step, s, entry.GetTurn())
		if t.submission != nil && t == t.chain.first && slices.ContainsFunc(listed, func(other *turn) bool { return other.submission == t.submission }) {
			w.violate(once, s, "%s has the key of an earlier turn", t.id)
		}
		if earlier := cmp.Or(entry.GetTurn().GetRetries(), entry.GetTurn().GetResumes()); earlier != "" && continued[earlier] {
			w.violate(once, s, "%s is resumed or retried twice", earlier)
		} else {
			continued[earlier] = true
		}
		// A suspension without waits is open again for as long as no answer to it has started.
		if resumes := entry.GetTurn().GetResumes(); resumes != "" && t.chain.first != s.turn(resumes).chain.first {
			started[resumes] = started[resumes] || entry.GetTurn().GetAttempt() > 0
			continued[resumes] = started[resumes] || entry.GetTurn().GetState() != interrupted
		}
		if answer := t.final.GetAnswer(); t.final == nil {
			w.violate(progress, s, "%s has not ended", t.id)
		} else if answer != "" && w.messages[answer].stays && !slices.Contains(transcript, answer) {
			w.violate(writesStay, s, "%s has the answer %s, and the record lacks that commit", t.id, answer)
		}
		listed = append(listed, t)
	}
	for _, text := range transcript {
		if m := w.messages[text]; m != nil && m.commitOf != "" && s.turn(m.commitOf).final.GetAnswer() != text {
			w.violate(once, s, "the record has the commit %s, and its turn ended as %s", text, show(s.turn(m.commitOf).final))
		}
	}
	return listed
}

func (w *world) auditChains(s *session, entries []*idempotencyv1.Entry, events []*signalv1.Event) {
	for _, entry := range entries {
		shown := entry.GetTurn()
		t := s.turn(shown.GetTurnId())
		w.auditWaits(s, t, shown, entries)
		w.auditSteering(s, t, shown)
		w.auditJournal(s, t, shown)
		if t == t.chain.first && shown.GetInput() == "" {
			w.violate(turnsKept, s, "%s has lost its input", t.id)
		}
		var streamed []string
		for _, e := range events {
			if e.GetKind() == sessionv1.EventKind_EVENT_KIND_DATA && e.GetTurnId() == t.id && e.GetAttempt() == shown.GetAttempt() {
				streamed = append(streamed, e.GetData())
			}
		}
		if shown.GetState() != succeeded && !slices.Equal(streamed, shown.GetPartial()) && !w.eventStore.forgot {
			w.violate(turnsKept, s, "%s had streamed %q, and keeps %q", t.id, streamed, shown.GetPartial())
		}
	}
}

func (w *world) auditStream(s *session, events []*signalv1.Event) (data []string, results map[*turn]bool) {
	results = map[*turn]bool{}
	attempts := map[*turn]int32{}
	var open *turn
	var next int64
	for _, e := range events {
		if e.GetKind() == sessionv1.EventKind_EVENT_KIND_EVICT {
			continue
		}
		t := s.turn(e.GetTurnId())
		if results[t] {
			w.violate(noSilentGap, s, "the event %s follows its turn's result", show(e))
		}
		switch e.GetKind() {
		case sessionv1.EventKind_EVENT_KIND_TURN_STARTED:
			if e.GetAttempt() != attempts[t]+1 || open != nil && !results[open] && open.recoveredAt[attempts[open]] == 0 {
				w.violate(noSilentGap, s, "the start %s is out of order", show(e))
			}
			open, attempts[t], next = t, e.GetAttempt(), 0
		case sessionv1.EventKind_EVENT_KIND_TURN_RESULT:
			results[w.saw(w.step, s, e.GetTurn())] = true
		default:
			switch sent, recoveredAt := w.emitted[e.GetData()], t.recoveredAt[e.GetAttempt()]; {
			case sent == nil:
				w.violate(exact, s, "nobody emitted %s", show(e))
			case sent.turn != t || t != open || sent.attempt != e.GetAttempt() || sent.attempt != attempts[t] || sent.number != next:
				w.violate(noSilentGap, s, "the event %s is out of place", show(e))
			case recoveredAt > 0 && sent.sentAt > recoveredAt:
				w.violate(noSilentGap, s, "the event %s was sent after its attempt was recovered", show(e))
			}
			data, next = append(data, e.GetData()), next+1
		}
	}
	for _, read := range s.read {
		kept := len(events) > 0 && read.GetSeq() >= events[0].GetSeq()
		if kept && !slices.ContainsFunc(events, func(e *signalv1.Event) bool { return e.GetSeq() == read.GetSeq() && proto.Equal(e, read) }) {
			w.violate(noSilentGap, s, "a reader had %s, which is not in the stream", show(read))
		}
	}
	return data, results
}
