package cli

import (
	"context"
	"slices"
	"strconv"
	"time"

	"aimon.example/sessiond.git/client"
)

type turnsCommand struct {
	sessionArgument
}

func (c *turnsCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	return printList(out, gateway.ListTurns(ctx, c.SessionID, client.TurnFilter{}), turnColumns, turnRow)
}

var turnColumns = []string{"TURN", "STATE", "CREATED", "TOKENS", "INPUT"}

func turnRow(turn *client.Turn) []string {
	input := excerpt(turn.GetInput(), cellWidth)
	if turn.GetResumes() != "" && input == "" {
		input = "(resumes " + turn.GetResumes() + ")"
	}
	return []string{turn.GetTurnId(), turnStatus(turn), formatTime(turn.GetCreatedAt()), strconv.FormatInt(turn.GetUsage().GetTotalTokens(), 10), input}
}

// turnStatus is the turn's state, made more exact for one that is queued or suspended.
func turnStatus(turn *client.Turn) string {
	switch {
	case isScheduled(turn):
		return "scheduled for " + formatTime(turn.GetNotBefore())
	case slices.ContainsFunc(turn.GetWaits(), isOpen):
		return "waiting"
	case slices.ContainsFunc(turn.GetWaits(), isCancelled):
		return "cancelled"
	}
	return stateName(turn.GetState())
}

func isScheduled(turn *client.Turn) bool {
	return turn.GetState() == client.TurnQueued && turn.GetNotBefore().AsTime().After(time.Now())
}
