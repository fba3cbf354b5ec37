package cli

import (
	"context"
	"fmt"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

type sessionArgument struct {
	SessionID string `arg:"" name:"session" help:"The session's id."`
}

type interruptCommand struct {
	sessionArgument
	Turn string `placeholder:"ID" help:"The turn to stop. Default: the one that is running."`
}

func (c *interruptCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	turn, err := gateway.Interrupt(ctx, c.SessionID, c.Turn)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("turn %s has ended: %s", turn.GetTurnId(), stateName(turn.GetState()))
	if turn == nil {
		text = "no turn is running"
	} else if turn.GetState() == client.TurnRunning {
		text = fmt.Sprintf("turn %s was told to stop", turn.GetTurnId())
	}
	return out.result(&sessionv1.InterruptResponse{Turn: turn}, text)
}

type yieldCommand struct {
	sessionArgument
	Force bool `help:"Take the session away at once, from a worker that hangs. Its running turn cannot commit."`
}

func (c *yieldCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	text := "asked any holder of %s to yield"
	if c.Force {
		text = "took %s from any holder"
	}
	if err := gateway.RequestYield(ctx, c.SessionID, client.YieldOptions{Force: c.Force}); err != nil {
		return err
	}
	return out.result(&sessionv1.RequestYieldResponse{}, fmt.Sprintf(text, c.SessionID))
}

type deleteCommand struct {
	sessionArgument
}

func (c *deleteCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	if err := gateway.DeleteRecord(ctx, c.SessionID); err != nil {
		return err
	}
	return out.result(&sessionv1.DeleteRecordResponse{}, "deleted "+c.SessionID)
}
