package check

import (
	"fmt"
	"slices"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// checkKept is G10, given what the stream has of the turn's last attempt. G2 has that the turn stays listed, and G9 its steps.
func (t *trail) checkKept(u *turn, streamed []string) {
	kept := u.audited
	if kept.GetState() != v1.TurnState_TURN_STATE_SUCCEEDED && !slices.Equal(kept.GetPartial(), streamed) {
		t.violation(Kept, fmt.Sprintf("turn %s streamed %q, but has kept %q", u.id, streamed, kept.GetPartial()), u.end.call)
	}
	if u.previous == nil && u.submission != nil && t.submissions[kept.GetInput()] != u.submission {
		t.violation(Kept, "turn "+u.id+" has lost its input", u.submission.calls[0])
	}
	if kept.GetCreatedAt() == nil || kept.GetEndedAt() == nil || (kept.GetStartedAt() == nil) != (kept.GetAttempt() == 0) {
		t.violation(Kept, "turn "+u.id+" has lost one of its times", u.end.call)
	}
	if got, want := kept.GetError(), u.end.GetError(); got.GetReason() != want.GetReason() || got.GetMessage() != want.GetMessage() {
		t.violation(Kept, fmt.Sprintf("the error of turn %s has become %v", u.id, got), u.end.call)
	}

	var least, most int64
	count := func(tokens int64, surely, maybe bool) {
		if surely {
			least += tokens
		}
		if maybe {
			most += tokens
		}
	}
	for _, write := range t.stepWrites[u.id] {
		count(write.tokens(), write.stored(), write.mayBeStored())
	}
	for _, commit := range t.commitsOf(u) {
		certain, by := t.fateOf(commit)
		count(tokensOf(commit.calls[0].Request.(*v1.CompleteTurnRequest).GetUsage()), certain, by != 0)
	}
	if got := kept.GetUsage().GetTotalTokens(); got < least || got > most {
		t.violation(Kept, fmt.Sprintf("turn %s used %d to %d tokens, but shows %d", u.id, least, most, got), u.end.call)
	}
}
