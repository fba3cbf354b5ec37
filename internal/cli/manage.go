package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

type sessionArgument struct {
	SessionID string `arg:"" name:"session" help:"The session's id."`
}

type interruptCommand struct {
	sessionArgument
	Turn   string `xor:"which" placeholder:"ID" help:"The turn to stop, with those that continue it. Default: the one that is running or waiting."`
	Queued bool   `xor:"which,how" help:"Also end the queued turns, apart from those scheduled for later, and print their input."`
	Reopen bool   `xor:"how" help:"Take back the answers that a queued turn would resume with, and ask their questions again."`
}

func (c *interruptCommand) Run(ctx context.Context, gateway *client.Client, out *console) (err error) {
	if c.Reopen {
		return c.reopen(ctx, gateway, out)
	}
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

func (c *interruptCommand) reopen(ctx context.Context, gateway *client.Client, out *console) error {
	if c.Turn == "" {
		queued, err := collect(gateway.ListTurns(ctx, c.SessionID, client.TurnFilter{State: client.TurnQueued}))
		i := slices.IndexFunc(queued, func(turn *client.Turn) bool { return turn.GetResumes() != "" })
		if err != nil || i < 0 {
			return cmp.Or(err, exitf(exitConflict, "no queued turn resumes with an answer"))
		}
		c.Turn = queued[i].GetTurnId()
	}
	turn, err := gateway.Reopen(ctx, c.SessionID, c.Turn)
	if err != nil {
		return err
	}
	return out.result(&sessionv1.InterruptResponse{Turn: turn}, suspension(turn).Error())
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

type renameCommand struct {
	sessionArgument
	Title string `arg:"" help:"The new title, or \"\" for none."`
}

func (c *renameCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	record, err := gateway.UpdateRecord(ctx, c.SessionID, client.RecordUpdate{Title: &c.Title})
	if err != nil {
		return err
	}
	return out.result(record, "renamed "+c.SessionID)
}

type forkCommand struct {
	sessionArgument
	NewSessionID   idFlag   `arg:"" optional:"" name:"new-session" help:"The fork's id. Default: a new one."`
	Through        *int32   `placeholder:"N" help:"Copy only the first N messages, as 'show' numbers them with the same --view, and neither state nor values."`
	View           viewFlag `default:"context" help:"Which messages --through counts: context, or all for the whole conversation."`
	Title          *string  `placeholder:"TEXT" help:"The fork's title. Default: the session's."`
	IdempotencyKey string   `help:"The same key gives the same fork."`
}

func (c *forkCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	record, err := gateway.ForkRecord(ctx, c.SessionID, client.ForkOptions{
		NewSessionID: string(c.NewSessionID), ThroughSeq: c.Through, View: client.View(c.View), Title: c.Title, IdempotencyKey: c.IdempotencyKey,
	})
	if err != nil {
		return err
	}
	return out.result(record, record.GetSessionId())
}

type deleteCommand struct {
	SessionID idFlag `arg:"" optional:"" name:"session" help:"The session's id."`
	Owner     idFlag `placeholder:"OWNER" help:"Erase all of this end user's sessions instead."`
}

func (c *deleteCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	switch {
	case (c.SessionID == "") == (c.Owner == ""):
		return usagef("name either a session, or with --owner an end user whose sessions are all to be erased")
	case c.Owner != "":
		return c.deleteOwner(ctx, gateway, out)
	}
	if err := gateway.DeleteRecord(ctx, string(c.SessionID)); err != nil {
		return err
	}
	return out.result(&sessionv1.DeleteRecordResponse{}, "deleted "+string(c.SessionID))
}

func (c *deleteCommand) deleteOwner(ctx context.Context, gateway *client.Client, out *console) error {
	deleted, err := gateway.DeleteOwner(ctx, string(c.Owner))
	text := fmt.Sprintf("deleted %s of %s", count(int64(deleted), "session"), c.Owner)
	if err == nil {
		return out.result(&sessionv1.DeleteOwnerResponse{Deleted: int32(deleted), Done: true}, text)
	}
	if deleted > 0 {
		out.notef("%s; run the command again for the rest", text)
	}
	return err
}
