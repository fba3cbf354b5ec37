package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"aimon.example/sessiond.git/client"
)

const (
	// How long a turn may stay queued before a person at a terminal is told why.
	queuedNoticeAfter = 3 * time.Second
	// The longest pause between two looks at a queued turn.
	queuedCheckLimit = time.Minute
)

// explainQueue says what holds the turn up, whenever that changes, until the turn starts.
// It is only a hint, so it keeps quiet about its own failures.
func (f *follower) explainQueue(ctx context.Context) {
	var said string
	for pause := queuedNoticeAfter; ; pause = min(2*pause, queuedCheckLimit) {
		turn, _ := f.gateway.GetTurn(ctx, f.sessionID, f.turnID)
		if turn.GetState() != client.TurnQueued {
			return
		}
		if note := whyQueued(ctx, f.gateway, turn, f.out.stderr.terminal && pause > queuedNoticeAfter); note != "" && note != said {
			said = note
			f.out.notef("%s", note)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// whyQueued names the waits that a turn is queued behind, which may last for days.
// With anyCause it also names a running turn or a missing worker. It returns "" if it cannot tell.
func whyQueued(ctx context.Context, gateway *client.Client, turn *client.Turn, anyCause bool) string {
	if turn.GetState() != client.TurnQueued || isScheduled(turn) {
		return ""
	}
	sessionID := turn.GetSessionId()
	status, err := gateway.GetStatus(ctx, sessionID)
	switch running, waitingID := status.GetRunningTurn(), status.GetWaitingTurn().GetTurnId(); {
	case err != nil || running.GetTurnId() == turn.GetTurnId() || waitingID == turn.GetTurnId():
	case waitingID != "":
		waiting, _ := gateway.GetTurn(ctx, sessionID, waitingID)
		// A turn that has just run may have led to these waits itself.
		if turn, _ = gateway.GetTurn(ctx, sessionID, turn.GetTurnId()); turn.GetState() == client.TurnQueued && slices.ContainsFunc(waiting.GetWaits(), isOpen) {
			return fmt.Sprintf("the input is queued while %s\n  To cancel that turn:\n    sessiond interrupt --turn=%s %s",
				describeWaits(waiting), shellWord(waitingID), shellArgument(sessionID))
		}
	case !anyCause:
	case running != nil:
		return "still queued behind turn " + running.GetTurnId()
	default:
		if record, err := gateway.GetRecord(ctx, sessionID); err == nil {
			return fmt.Sprintf("still waiting for a worker of the agent %q; `sessiond work` starts one", record.GetAgent())
		}
	}
	return ""
}
