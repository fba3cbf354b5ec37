package cli

import (
	"context"
	"errors"
	"slices"

	"aimon.example/sessiond.git/client"
)

type retryCommand struct {
	sessionArgument
	Turn string `placeholder:"ID" help:"The turn to run again. Default: the session's last."`
	followFlags
}

func (*retryCommand) Help() string {
	return "The turn must have failed, been interrupted or lost its worker. One that was stopped while it waited needs new input instead. " +
		"Its steps and waits that have ended do not run again. " + followHelp
}

func (c *retryCommand) Run(signalled context.Context, gateway *client.Client, out *console) error {
	if c.Turn == "" {
		record, err := gateway.GetRecord(signalled, c.SessionID)
		if err != nil {
			return err
		}
		if c.Turn = record.GetLastTurnId(); c.Turn == "" {
			return exitf(exitConflict, "no turn of the session has run and ended")
		}
	}
	ctx, leave := outlastCtrlC(signalled)
	defer leave()
	turn, err := gateway.Retry(ctx, c.SessionID, c.Turn)
	if errors.Is(err, client.ErrNotRetryable) {
		switch refused, _ := gateway.GetTurn(ctx, c.SessionID, c.Turn); {
		case slices.ContainsFunc(refused.GetWaits(), isCancelled):
			return exitf(exitConflict, "turn %s was stopped while it waited, and cannot be retried: send new input with `sessiond submit`", c.Turn)
		case slices.ContainsFunc(refused.GetWaits(), isOpen):
			return exitf(exitConflict, "there is nothing to retry: %s", describeWaits(refused))
		}
	}
	if err != nil {
		return err
	}
	return c.follow(signalled, gateway, out, turn)
}
