package simulation

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
)

// This file answers questions, and checks G11 and the grants.

const (
	sessionScope = sessionv1.Scope_SCOPE_SESSION
	agentScope   = sessionv1.Scope_SCOPE_AGENT
)

var grantNames = []string{"pay", "send"}

func isOpen(wait *sessionv1.Wait) bool { return wait.GetState() == sessionv1.WaitState_WAIT_STATE_OPEN }

// An answer is one that a person has sent. Its times are steps of the scheduler, or 0.
type answer struct {
	session                   *session
	turn                      *turn
	grant                     string
	remember                  sessionv1.Scope
	acknowledgedAt, revokedAt int
}

// runApprover answers the open questions of all sessions, now and then twice.
func (w *world) runApprover() {
	for ; ; w.sleep(w.upTo(400 * time.Millisecond)) {
		for _, s := range w.sessions {
			open := w.head(s).GetChain()
			if open.GetWaitingSince() == nil || s.answering > 0 && !w.mishap(0.2) {
				continue
			}
			for _, wait := range w.find(s, open.GetTurnId()).GetEntry().GetTurn().GetWaits() {
				if w.calm && w.ledgerStore.forgot && w.isCallLost(s, wait) {
					w.errand(func() { w.interrupt(s, s.turn(open.GetTurnId())) })
				}
				if wait.GetQuestion() == "" || !isOpen(wait) && !w.mishap(0.2) || w.mishap(0.2) {
					continue
				}
				if w.mishap(0.4) {
					w.errand(func() { w.reopenSoon(s, s.turn(open.GetTurnId())) })
				}
				for range pick(w, 1, 1, 2) {
					s.answering++
					w.errand(func() {
						w.answer(s, s.turn(open.GetTurnId()), wait)
						s.answering--
					})
				}
			}
		}
		if w.mishap(w.mix.grants / 4) {
			w.errand(func() { w.revoke(pick(w, w.roots...), pick(w, sessionScope, agentScope), pick(w, grantNames...)) })
		}
	}
}

func (w *world) answer(s *session, t *turn, wait *sessionv1.Wait) {
	text, given := w.name("yes"), &answer{session: s, turn: t, grant: wait.GetGrant()}
	if w.answers[text] = given; wait.GetGrant() != "" {
		given.remember = pick(w, sessionv1.Scope_SCOPE_UNSPECIFIED, sessionScope, sessionScope, agentScope)
	}
	_, _ = command("Answer", s, func(r *request) error { // A refusal promises nothing.
		resuming, err := r.Answer(r, s.key, t.id, "", &sessionv1.Wait{Name: wait.GetName(), Answer: text, Remember: given.remember})
		if w.saw(r.began, s, resuming); err != nil {
			return err
		}
		if first, ok := t.answers[wait.GetName()]; ok && first != text {
			w.violate(answeredOnce, s, "the wait %s has taken %s, and %s", wait.GetName(), first, text)
		}
		if t.answers[wait.GetName()] = text; given.acknowledgedAt == 0 {
			given.acknowledgedAt = w.step
		}
		return nil
	}).retry(w)
}

// reopenSoon races with the start of the turn that an answer may queue.
func (w *world) reopenSoon(s *session, t *turn) {
	w.sleep(w.upTo(pick(w, 5*time.Millisecond, 20*time.Millisecond)))
	answered := w.find(s, t.id).GetEntry().GetTurn()
	if answered.GetContinuedBy() == "" {
		return
	}
	_, _ = command("Reopen", s, func(r *request) error { // A refusal promises nothing.
		_, err := r.Interrupt(r, s.key, "", &sessionv1.InterruptRequest{TurnId: answered.GetContinuedBy(), Reopen: true})
		for _, wait := range answered.GetWaits() {
			if given := w.answers[wait.GetAnswer()]; err == nil && given != nil && given.turn == t && given.revokedAt == 0 {
				given.revokedAt = w.step
			}
		}
		return err
	}).retry(w)
}

// reopened follows the ledger's write.
func (w *world) reopened(s *session, shown *sessionv1.Turn) {
	t := w.saw(w.step, s, shown)
	t.reopens = s.turn(shown.GetResumes())
	if t.startedIn = t.reopens.startedIn; t.startedAt != 0 {
		w.violate(answeredOnce, s, "%s has started, and is reopened", t.id)
	}
	for _, wait := range shown.GetWaits() {
		w.revoked[wait.GetGrant()] = true
	}
}

// asked returns the waits that a turn has suspended with.
func (t *turn) asked() []*sessionv1.Wait {
	if t.reopens != nil {
		return t.reopens.asked()
	}
	return t.commit.GetWaits()
}

// lastToAsk returns the turn whose answers count for a suspension.
func (s *session) lastToAsk(t *turn) *turn {
	if i := slices.IndexFunc(s.turns, func(later *turn) bool { return later.reopens == t }); i >= 0 {
		return s.lastToAsk(s.turns[i])
	}
	return t
}

func granteeOf(s *session, scope sessionv1.Scope) *recordsv1.Grantee {
	if scope == agentScope {
		return &recordsv1.Grantee{Key: keys.Scope(tenantOf(s), agent), Scope: scope}
	}
	return &recordsv1.Grantee{Key: s.root().key, Scope: scope}
}

func (w *world) revoke(s *session, scope sessionv1.Scope, name string) {
	known := w.answers[ask(w.records.FindGrant, &recordsv1.FindGrantRequest{Grantee: granteeOf(s, scope), Name: name}).GetGrant().GetAnswer()]
	if known == nil {
		return
	}
	w.revoked[name] = true
	_, _ = command("RevokeGrant", s, func(r *request) error { // It is retried until it succeeds.
		_, err := w.clients.Records.RevokeGrant(r, &recordsv1.RevokeGrantRequest{Grantee: granteeOf(s, scope), Name: name})
		return err
	}).retry(w)
	known.revokedAt = w.step
}

// checkAnswerGiven compares what a handler's journal has for a wait with what the ledger has.
func (w *world) checkAnswerGiven(s *session, t *turn, name string, given *sessionv1.Step) {
	for _, earlier := range s.turns {
		i := slices.IndexFunc(earlier.commit.GetWaits(), func(wait *sessionv1.Wait) bool { return wait.GetName() == name })
		if i < 0 || earlier.startedAt >= t.startedAt || w.isErased(s, t) || w.restored() {
			continue
		}
		stored := w.find(s, s.lastToAsk(earlier).id).GetEntry().GetTurn().GetWaits()
		if len(stored) <= i || isOpen(stored[i]) || given.GetWait().GetState() != stored[i].GetState() || given.GetResult() != stored[i].GetAnswer() {
			w.violate(answeredOnce, s, "%s resumes with %s for the wait %s", t.id, show(given), name)
		}
	}
}

func (w *world) auditWaits(s *session, t *turn, shown *sessionv1.Turn, entries []*idempotencyv1.Entry) {
	if len(shown.GetWaits()) != len(t.asked()) {
		w.violate(answeredOnce, s, "%s asked for %d waits, and has %d", t.id, len(t.asked()), len(shown.GetWaits()))
	}
	if len(shown.GetWaits()) == 0 || w.restored() {
		return
	}
	var cancelled, granted int
	for i, wait := range shown.GetWaits() {
		if t.reopens != nil {
			if was := w.find(s, t.reopens.id).GetEntry().GetTurn().GetWaits()[i]; w.answers[was.GetAnswer()] == nil || was.GetGrantedIn() != 0 {
				if !proto.Equal(was, wait) {
					w.violate(answeredOnce, s, "no person has answered the wait %s, and it has become %s", show(was), show(wait))
				}
				continue
			}
		}
		text, acknowledged := t.answers[wait.GetName()]
		switch state := wait.GetState(); {
		case isOpen(wait):
			w.violate(progress, s, "the wait %s stays open", wait.GetName())
		case acknowledged && wait.GetAnswer() != text:
			w.violate(answeredOnce, s, "the wait %s took %s, and is %s", wait.GetName(), text, show(wait))
		case state == sessionv1.WaitState_WAIT_STATE_CANCELLED:
			cancelled++
		case state == sessionv1.WaitState_WAIT_STATE_TIMED_OUT &&
			(wait.GetTimeout() == nil || wait.GetEndedAt().AsTime().Before(shown.GetEndedAt().AsTime().Add(wait.GetTimeout().AsDuration()))):
			w.violate(timers, s, "the wait %s has timed out early", wait.GetName())
		case wait.GetGrantedIn() != sessionv1.Scope_SCOPE_UNSPECIFIED:
			granted++
		}
		if wait.GetCall() != nil {
			w.auditCall(s, wait)
		} else if wait.GetGrant() != "" && t.reopens == nil {
			w.auditGrant(s, t, wait)
		}
	}
	resuming := 0
	for _, other := range entries {
		if other.GetTurn().GetResumes() == t.id && other.GetTurn().GetRetries() == "" {
			resuming++
		}
	}
	switch {
	case cancelled > 0 && !t.chain.mayStop:
		w.violate(interruptsLand, s, "the waits of %s are cancelled, though nobody asked for that", t.id)
	case resuming == 0 && granted == len(shown.GetWaits()) && t.chain.mayStop:
	case resuming != 1-min(cancelled, 1):
		w.violate(answeredOnce, s, "%d turns resume %s, which has %d cancelled waits", resuming, t.id, cancelled)
	}
}

func (w *world) auditGrant(s *session, t *turn, wait *sessionv1.Wait) {
	askedAt := w.messages[t.commit.GetAnswer()].sentAt
	if scope := wait.GetGrantedIn(); scope != sessionv1.Scope_SCOPE_UNSPECIFIED {
		from := w.answers[wait.GetAnswer()]
		switch {
		case from.remember != scope || from.grant != wait.GetGrant() || granteeOf(from.session, scope).GetKey() != granteeOf(s, scope).GetKey():
			w.violate(grants, s, "the wait %s has the answer %s, which was not remembered for it", wait.GetName(), wait.GetAnswer())
		case scope == sessionScope && from.session.rootGeneration(from.turn) != s.rootGeneration(t):
			w.violate(grants, s, "the answer %s has outlived its session", wait.GetAnswer())
		case from.revokedAt != 0 && from.revokedAt < askedAt:
			w.violate(grants, s, "the answer %s is used after it was revoked", wait.GetAnswer())
		}
		return
	}
	missed := false
	for _, earlier := range w.answers {
		missed = missed || earlier.session == s && earlier.turn.startedIn == t.startedIn && earlier.grant == wait.GetGrant() &&
			earlier.remember != sessionv1.Scope_SCOPE_UNSPECIFIED && earlier.acknowledgedAt != 0 && earlier.acknowledgedAt < askedAt
	}
	if missed && !w.revoked[wait.GetGrant()] {
		w.violate(grants, s, "the wait %s is asked, though its answer was to be remembered", wait.GetName())
	}
}
