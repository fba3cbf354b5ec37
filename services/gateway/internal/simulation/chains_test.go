package simulation

import (
	"cmp"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// This file checks which turn starts, and what its handler is told.

// A chain is a turn and those that run its handler again: its retries, and the turns that its waits resume.
type chain struct {
	first *turn
	plan  []action
	steps map[string]*step
	// messages has the text of each checkpoint, by its name and the message before it.
	messages map[string]string
	base     *base
	// mayStop means that something has asked it to, and interrupted that this is stored and no retry has followed.
	mayStop, interrupted bool
}

// A base is what a durable handler starts from.
type base struct {
	messages           int32
	lastMessage, state string
}

// place puts a turn that is shown for the first time in its chain.
func (s *session) place(t *turn, shown *sessionv1.Turn) {
	if t.placed {
		return
	}
	t.placed = true
	if id := shown.GetRetries(); id != "" {
		t.chain, t.retry = s.turn(id).chain, s.turn(id).retry+1
	} else if id = shown.GetResumes(); id != "" && len(s.turn(id).asked()) > 0 {
		t.chain, t.retry = s.turn(id).chain, s.turn(id).retry
	}
}

// isErased reports whether a delete has reached the record in which a turn has started.
func (w *world) isErased(s *session, t *turn) bool { return w.record(s).GetGeneration() > t.startedIn }

func (w *world) entries(s *session, state sessionv1.TurnState) []*idempotencyv1.Entry {
	return ask(w.ledger.List, &idempotencyv1.ListRequest{SessionKey: s.key, State: state, Limit: limits.PageSize}).GetEntries()
}

// checkStart looks at a view that may show a new attempt.
func (w *world) checkStart(s *session, view *idempotencyv1.View) {
	shown, run := view.GetEntry().GetTurn(), view.GetHead().GetRunning()
	if run == nil || run.GetTurnId() != shown.GetTurnId() || run.GetNumber() <= s.lastRun {
		return
	}
	t := w.saw(w.step, s, shown)
	s.lastRun, t.startedAt, t.startedIn = run.GetNumber(), shown.GetStartedAt().AsTime().UnixNano(), view.GetHead().GetGeneration()
	if t.firstStarted == 0 {
		t.firstStarted = w.now
	}
	if t.chain.interrupted {
		w.violate(interruptsLand, s, "%s starts after its chain's interrupt was stored", t.id)
	}
	if notBefore := t.opening().GetNotBefore(); notBefore != nil && w.clock().Before(notBefore.AsTime()) {
		w.violate(timers, s, "%s starts before its time", t.id)
	}
	if t.usedBy != nil {
		w.violate(steering, s, "%s was used by %s, and runs too", t.id, t.usedBy.id)
	}
	if s.cancelled && t.chain.first.submission == s.call {
		w.violate(subAgents, s, "%s starts after its call was cancelled", t.id)
	}
	w.checkLeftBehind(s, t)
	if goesFirst := t != t.chain.first || w.mix.durable && shown.GetAttempt() > 1; !goesFirst {
		w.checkOrder(s, t)
	}
	s.lastStarted = t
}

// checkLeftBehind looks at the chain that ran last, if another is starting.
func (w *world) checkLeftBehind(s *session, started *turn) {
	started.after = nil
	if s.lastStarted == nil || s.lastStarted.chain == started.chain {
		return
	}
	for next := s.lastStarted.id; next != ""; {
		shown := w.find(s, next).GetEntry().GetTurn()
		t := w.saw(w.step, s, shown)
		switch {
		case t == nil || t.chain != s.lastStarted.chain:
			return
		case slices.ContainsFunc(shown.GetWaits(), isOpen), shown.GetState() == queued && (w.mix.durable || t != t.chain.first):
			w.violate(closedChain, s, "%s starts inside the chain of %s", started.id, t.id)
		case shown.GetContinuedBy() == "" && (didFail(shown) || len(shown.GetWaits()) > 0):
			started.after = t
		}
		next = shown.GetContinuedBy()
	}
}

func didFail(shown *sessionv1.Turn) bool {
	return shown.GetState() == failed || shown.GetState() == interrupted || shown.GetState() == sessionv1.TurnState_TURN_STATE_HOLDER_LOST
}

var ranks = map[sessionv1.Priority]int{sessionv1.Priority_PRIORITY_NOW: -1, sessionv1.Priority_PRIORITY_LATER: 1}

func (w *world) checkOrder(s *session, started *turn) {
	for _, t := range s.turns {
		if t.acknowledgedAt == 0 || t.final != nil || t == started || t != t.chain.first || t.submission.GetNotBefore() != nil || w.restored() {
			continue
		}
		goesFirst := cmp.Or(ranks[t.submission.GetPriority()]-ranks[started.submission.GetPriority()], t.acknowledgedAt-started.submission.sentAt) < 0
		if goesFirst && w.find(s, t.id).GetEntry().GetTurn().GetState() == queued {
			w.violate(order, s, "%s starts while %s waits", started.id, t.id)
		}
	}
}

// checkTold looks at what comes with a turn for its handler.
func (w *world) checkTold(s *session, t *turn, shown *sessionv1.Turn) {
	if w.isErased(s, t) || t.startedAt != shown.GetStartedAt().AsTime().UnixNano() {
		return
	}
	if w.mix.durable && shown.GetInput() != t.opening().GetInput() {
		w.violate(sameBase, s, "%s gets the input %q, which is not its chain's first", t.id, shown.GetInput())
	}
	if before := t.after; before != nil && !slices.ContainsFunc(shown.GetUnfinished(), func(u *sessionv1.UnfinishedTurn) bool {
		return u.GetTurnId() == before.id && u.GetInput() == before.opening().GetInput()
	}) {
		w.violate(turnsKept, s, "%s is not told that %s did not succeed", t.id, before.id)
	}
}

func (w *world) checkBase(s *session, t *turn, given *sessionv1.Base) {
	page := ask(w.records.ReadMessages, &recordsv1.ReadMessagesRequest{SessionKey: s.key, WithHead: true})
	now := base{messages: given.GetMessageCount(), state: *cmp.Or(given.State, new(page.GetHead().GetRecord().GetState()))}
	if entries := page.GetEntries(); now.messages > 0 && int(now.messages) <= len(entries) {
		now.lastMessage = entries[now.messages-1].GetMessage()
	}
	if t.chain.base == nil {
		t.chain.base = &now
	} else if *t.chain.base != now {
		w.violate(sameBase, s, "the chain of %s began from %v, and is replayed from %v", t.id, *t.chain.base, now)
	}
}

// wroteBetweenTurns lets a retry start from the new history. A chain that has yet to end must not.
func (w *world) wroteBetweenTurns(s *session) {
	open := w.find(s, w.head(s).GetChain().GetTurnId()).GetEntry().GetTurn()
	if s.lastStarted != nil && (open == nil || open.GetRetries() != "" && open.GetAttempt() == 0) {
		s.lastStarted.chain.base = nil
	}
}

func (w *world) noteCommit(s *session, t *turn, commit *recordsv1.Commit) {
	if t.commit != nil && !w.restored() {
		w.violate(once, s, "%s commits twice", t.id)
	}
	t.commit = commit
	t.tokens += commit.GetUsage().GetPromptTokens()
	for _, id := range commit.GetUsedTurnIds() {
		used := s.turn(id)
		if used.usedBy = cmp.Or(used.usedBy, t); used.usedBy.chain != t.chain || used.startedAt != 0 {
			w.violate(steering, s, "%s uses %s, which has been used or run already", t.id, id)
		}
	}
	for _, wait := range commit.GetWaits() {
		if wait.GetCall() != nil {
			w.addChild(s, t, wait)
		}
	}
	if len(commit.GetWaits()) > 0 {
		w.disturbSuspension(s, t)
	}
}

// auditSteering allows a turn to have been interrupted after its taker had failed, and before a retry replayed the taking.
func (w *world) auditSteering(s *session, t *turn, shown *sessionv1.Turn) {
	switch {
	case t.usedBy == nil && shown.GetJoined() == "":
	case shown.GetJoined() == "" && shown.GetState() == interrupted && w.mix.durable && t.usedBy.retry > 0:
	case t.usedBy == nil || shown.GetJoined() != t.usedBy.id:
		w.violate(steering, s, "%s has joined %q, which is not the turn that used it", t.id, shown.GetJoined())
	case shown.GetState() != t.usedBy.commit.GetState():
		w.violate(steering, s, "%s is %v, and its taker is not", t.id, shown.GetState())
	}
}
