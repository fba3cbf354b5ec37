package modelproto

import (
	"cmp"
	"strings"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// ChainID names a turn's chain. The chain's first turn does not carry the id, which is its own.
func ChainID(turn *sessionv1.Turn) string { return cmp.Or(turn.GetChainId(), turn.GetTurnId()) }

// StateName returns a state without its prefix, such as FAILED.
func StateName(state sessionv1.TurnState) string {
	return strings.TrimPrefix(state.String(), "TURN_STATE_")
}

// FindWait returns nil if the turn has no wait with the name.
func FindWait(turn *sessionv1.Turn, name string) *sessionv1.Wait {
	for _, wait := range turn.GetWaits() {
		if wait.GetName() == name {
			return wait
		}
	}
	return nil
}

// IsQuestion tells a wait for a person from a sub-agent and a timer.
func IsQuestion(wait *sessionv1.Wait) bool {
	return wait.GetCall() == nil && (wait.GetQuestion() != "" || wait.GetGrant() != "" || wait.GetTimeout() == nil)
}

// IsReopened reports whether a turn has not run, and asks again what the turn that it resumes had asked.
func IsReopened(turn *sessionv1.Turn) bool {
	return turn.GetAttempt() == 0 && turn.GetResumes() != "" && len(turn.GetWaits()) > 0
}

// MakesCall reports whether a wait's sub-agent is this turn's. A reopened turn only keeps the outcomes of an earlier turn's.
func MakesCall(turn *sessionv1.Turn, wait *sessionv1.Wait) bool {
	return wait.GetCall() != nil && (!IsReopened(turn) || wait.GetState() == sessionv1.WaitState_WAIT_STATE_OPEN)
}

// HasPersonsAnswer reports whether a wait was answered, and by neither a sub-agent nor a grant.
func HasPersonsAnswer(wait *sessionv1.Wait) bool {
	return wait.GetState() == sessionv1.WaitState_WAIT_STATE_ANSWERED && wait.GetCall() == nil && wait.GetGrantedIn() == sessionv1.Scope_SCOPE_UNSPECIFIED
}
