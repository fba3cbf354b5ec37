package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

// How many turns of a chain are read in search of its last question.
const questionSearchTurns = 50

// chooseQuestion fills in the turn and the name, and says which they are.
func (c *answerCommand) chooseQuestion(ctx context.Context, gateway *client.Client, out *console) error {
	turn, err := c.chooseTurn(ctx, gateway)
	if err != nil {
		return err
	}
	c.Turn = turn.GetTurnId()
	switch candidates := c.candidates(turn); {
	case len(candidates) == 1:
		c.Name = candidates[0].GetName()
		note := "answering %q of turn %s: %s"
		if !isOpen(candidates[0]) {
			note = "%q of turn %s is no longer open: %s"
		}
		out.notef(note, c.Name, c.Turn, excerpt(escape(candidates[0].GetQuestion(), ""), noteWidth))
		return nil
	case c.Name != "":
		return exitf(exitNotFound, "turn %s has no wait %q", c.Turn, c.Name)
	case hasOpenQuestion(turn):
		return usagef("choose a question with --name: %s", describeWaits(turn))
	case slices.ContainsFunc(turn.GetWaits(), isOpen):
		return exitf(exitConflict, "there is no question to answer: %s", describeWaits(turn))
	default:
		return exitf(exitConflict, "turn %s has no open question%s", c.Turn, describeEnded(candidates))
	}
}

// candidates has the answered questions too, or the same command, run twice, would answer two.
func (c *answerCommand) candidates(turn *client.Turn) []*client.Wait {
	return slices.DeleteFunc(slices.Clone(turn.GetWaits()), func(wait *client.Wait) bool {
		return c.Name == "" && !modelproto.IsQuestion(wait) || c.Name != "" && wait.GetName() != c.Name
	})
}

// chooseTurn returns the turn that is named or waiting, or else the one that asked last.
func (c *answerCommand) chooseTurn(ctx context.Context, gateway *client.Client) (*client.Turn, error) {
	if c.Turn != "" {
		return gateway.GetTurn(ctx, c.SessionID, c.Turn)
	}
	status, err := gateway.GetStatus(ctx, c.SessionID)
	if err != nil {
		return nil, err
	}
	if id := status.GetWaitingTurn().GetTurnId(); id != "" {
		waiting, err := gateway.GetTurn(ctx, c.SessionID, id)
		// An answer that is meant for a sub-agent must not pass for a repeat.
		if err != nil || hasOpenQuestion(waiting) || len(calledSessions(waiting)) > 0 {
			return waiting, err
		}
		asked, err := c.lastToAsk(ctx, gateway, waiting)
		return cmp.Or(asked, waiting), err
	}

	record, err := gateway.GetRecord(ctx, c.SessionID)
	if err != nil {
		return nil, err
	}
	if record.GetLastTurnId() == "" {
		return nil, exitf(exitConflict, "the session has asked no question yet")
	}
	last, err := gateway.GetTurn(ctx, c.SessionID, record.GetLastTurnId())
	if err != nil {
		return nil, err
	}
	asked, err := c.lastToAsk(ctx, gateway, last)
	running := status.GetRunningTurn().GetTurnId()
	switch {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(last.GetWaits(), isOpen):
		// It began to wait after the answer was given.
		return nil, exitf(exitConflict, "the session had no open question, but now %s", describeWaits(last))
	case asked == nil && last.GetState() == client.TurnSuspended:
		return nil, exitf(exitConflict, "the session has no open question: %v", outcome(last))
	case asked == nil:
		return nil, exitf(exitConflict, "the session has no open question, and its last turn, %s, did not follow one: "+
			"for an earlier question, give --turn an id from `sessiond turns`", last.GetTurnId())
	case last.GetContinuedBy() == "" && (status.GetQueueDepth() > 0 || running != "" && running != last.GetTurnId()):
		// Nor must an answer that is early for the next question.
		return nil, exitf(exitConflict, "the session has no open question, and has gone on to newer input since turn %s%s",
			asked.GetTurnId(), describeEnded(c.candidates(asked)))
	}
	return asked, nil
}

// lastToAsk goes back through a turn's chain, and returns nil if it finds no question.
func (c *answerCommand) lastToAsk(ctx context.Context, gateway *client.Client, turn *client.Turn) (_ *client.Turn, err error) {
	for range questionSearchTurns {
		if len(c.candidates(turn)) > 0 {
			return turn, nil
		}
		earlier := cmp.Or(turn.GetRetries(), turn.GetResumes())
		if earlier == "" {
			break
		}
		if turn, err = gateway.GetTurn(ctx, c.SessionID, earlier); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// describeEnded says what became of each wait, on a line of its own.
func describeEnded(waits []*client.Wait) string {
	var text strings.Builder
	for _, wait := range waits {
		fmt.Fprintf(&text, "\n  %q: %s at %s", wait.GetName(), waitStateNames[wait.GetState()], formatTime(wait.GetEndedAt()))
		if by := answerer(wait); by != "" {
			text.WriteString(" by " + by)
		}
	}
	return text.String()
}
