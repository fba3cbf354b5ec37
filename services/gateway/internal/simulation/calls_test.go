package simulation

import (
	"slices"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
)

// This file checks the sub-agents.

// called is the part of a session that only a sub-agent's has.
type called struct {
	parent *session
	// caller is the parent's turn.
	caller *turn
	call   *submission
	// cancelled means that its ledger has been told of that.
	cancelled bool
}

func (s *session) depth() int {
	if s.parent == nil {
		return 0
	}
	return s.parent.depth() + 1
}

func (s *session) root() *session {
	if s.parent == nil {
		return s
	}
	return s.parent.root()
}

// rootGeneration returns the generation of the root session that a turn has worked for.
func (s *session) rootGeneration(t *turn) int64 {
	if s.parent == nil {
		return t.startedIn
	}
	return s.parent.rootGeneration(s.caller)
}

func (w *world) addChild(parent *session, caller *turn, wait *sessionv1.Wait) {
	call := wait.GetCall()
	key := keys.Scope(tenantOf(parent), call.GetSessionId())
	if w.session(key) != nil {
		return
	}
	s := w.addSession(key)
	w.noteSubmission(s, &sessionv1.SubmitRequest{Input: call.GetInput(), MaxAttempts: call.GetMaxAttempts()})
	s.called = called{parent: parent, caller: caller, call: w.submissions[call.GetInput()]}
	if w.mishap(2 * w.mix.deletion) {
		w.errand(func() {
			w.sleep(w.upTo(lease))
			w.delete(s)
		})
	}
}

// noteCancelled comes just before the ledger's write.
func (w *world) noteCancelled(s *session) {
	s.cancelled = true
	if id := w.head(s).GetCalledBy().GetChainId(); id != "" {
		s.turn(id).chain.stop()
	}
}

// isCallLost reports whether the ledger has forgotten a call's start or answer, and has kept that it was sent. Only a stop ends such a wait.
func (w *world) isCallLost(parent *session, wait *sessionv1.Wait) bool {
	if wait.GetCall() == nil || !isOpen(wait) {
		return false
	}
	child := w.head(w.child(parent, wait))
	return len(w.head(parent).GetOutbox())+len(child.GetOutbox()) == 0 && (child.GetCalledBy() == nil || child.GetCalledBy().GetOver())
}

func (w *world) child(parent *session, wait *sessionv1.Wait) *session {
	return w.session(keys.Scope(tenantOf(parent), wait.GetCall().GetSessionId()))
}

// checkNoOrphans looks below the generations of a session that have been deleted.
func (w *world) checkNoOrphans(s *session, generation int64) {
	for _, child := range w.sessions {
		if child.parent != s || child.caller.startedIn >= generation {
			continue
		}
		if w.record(child).GetRecord() != nil || len(w.entries(child, 0)) > 0 {
			w.violate(deleteErases, s, "%s has outlived its parent %s", child.id, s.id)
		}
		w.checkNoOrphans(child, 1)
	}
}

func (w *world) auditCall(parent *session, wait *sessionv1.Wait) {
	s := w.child(parent, wait)
	entries := w.entries(s, 0)
	if wait.GetState() != sessionv1.WaitState_WAIT_STATE_ANSWERED {
		if len(entries) > 0 && !s.cancelled {
			w.violate(subAgents, s, "%s is not told that the wait %s is over", s.id, wait.GetName())
		}
		return
	}
	if s.deleted {
		// It may have ended first.
		if wait.GetError() == nil && !slices.ContainsFunc(s.turns, func(t *turn) bool { return t.commit.GetAnswer() == wait.GetAnswer() }) {
			w.violate(subAgents, s, "the wait %s has an answer that %s never gave", wait.GetName(), s.id)
		}
		return
	}
	var last *sessionv1.Turn
	if len(entries) > 0 {
		last = entries[len(entries)-1].GetTurn()
	}
	if last == nil || (last.GetState() == succeeded) != (wait.GetError() == nil) || wait.GetError() == nil && wait.GetAnswer() != last.GetAnswer() {
		w.violate(subAgents, s, "%s ended with %s, and its parent has %s", s.id, show(last), show(wait))
	}
}
