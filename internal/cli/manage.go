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
	Turn   string `xor:"which" placeholder:"ID" help:"The turn to stop, with those that continue it. Default: the one that is running or waiting."`
	Queued bool   `xor:"which" help:"Also end the queued turns, apart from those scheduled for later, and print their input."`
}

func (c *interruptCommand) Run(ctx context.Context, gateway *client.Client, out *console) (err error) {
	reply := new(sessionv1.InterruptResponse)
	if c.Queued {
		reply.Turn, reply.Turns, err = gateway.InterruptAll(ctx, c.SessionID)
	} else {
		reply.Turn, err = gateway.Interrupt(ctx, c.SessionID, c.Turn)
	}
	if err != nil {
		return err
	}
	if err := out.result(reply, describeStop(reply.GetTurn())); err != nil || out.json {
		return err
	}
	for _, turn := range reply.GetTurns() {
		if _, err := fmt.Fprintf(out.stdout, "\nqueued turn %s will not run\n%s", turn.GetTurnId(), indent(turn.GetInput())); err != nil {
			return err
		}
	}
	return nil
}

func describeStop(turn *client.Turn) string {
	switch {
	case turn == nil:
		return "no turn is running"
	case turn.GetState() == client.TurnRunning:
		return fmt.Sprintf("turn %s was told to stop", turn.GetTurnId())
	default:
		return fmt.Sprintf("turn %s has ended: %s", turn.GetTurnId(), turnStatus(turn))
	}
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
