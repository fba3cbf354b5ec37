package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"aimon.example/sessiond.git/client"
)

// How long a turn may stay queued before a person at a terminal is told why.
const queuedNoticeAfter = 3 * time.Second

type submitCommand struct {
	sessionArgument
	Text string `arg:"" optional:"" default:"-" help:"The input. If it is - or absent, standard input is read."`

	Agent          string            `required:"" placeholder:"NAME" help:"The agent that serves the session."`
	IdempotencyKey string            `help:"The same key and input give the same turn."`
	Priority       priorityFlag      `default:"next" help:"The turn's place in the queue: now, next or later."`
	OnBusy         onBusyFlag        `default:"enqueue" help:"What to do if the session has a turn already: enqueue, reject or interrupt."`
	MaxAttempts    int32             `default:"1" help:"How many times the turn may be started if its workers die or shut down."`
	Labels         map[string]string `name:"label" mapsep:"none" placeholder:"KEY=VALUE" help:"A label to set on the session. Repeatable."`
	Resumes        string            `placeholder:"ID" help:"The suspended turn that this input answers."`
	MustExist      bool              `help:"Fail if the session does not exist, instead of creating it."`
	NoWait         bool              `xor:"wait" help:"Print the turn's id once it is queued, and leave."`
	NoStream       bool              `xor:"wait" help:"Print nothing but the answer, once the turn has ended."`
}

func (*submitCommand) Help() string {
	return "Ctrl-C interrupts the turn and waits for it to end. A second Ctrl-C leaves at once. SIGTERM leaves the turn running."
}

func (c *submitCommand) Run(signalled context.Context, gateway *client.Client, out *console) error {
	input, err := readInput(signalled, c.Text, out)
	if err != nil {
		return err
	}
	// Ctrl-C does not end ctx. Were it to cut the submission short, a turn might be queued that nobody could name.
	ctx, leave := context.WithCancelCause(context.WithoutCancel(signalled))
	defer leave(nil)
	defer context.AfterFunc(signalled, func() {
		if cause := context.Cause(signalled); !errors.Is(cause, ctrlC) {
			leave(cause)
		}
	})()

	turn, err := gateway.Submit(ctx, client.Submission{
		SessionID: c.SessionID, Agent: c.Agent, Input: input, IdempotencyKey: c.IdempotencyKey,
		Priority: client.Priority(c.Priority), OnBusy: client.OnBusy(c.OnBusy), MaxAttempts: c.MaxAttempts,
		Labels: c.Labels, MustExist: c.MustExist, Resumes: c.Resumes,
	})
	if err != nil {
		return err
	}
	id := turn.GetTurnId()
	if c.NoWait {
		return out.result(turn, id)
	}

	defer context.AfterFunc(signalled, func() {
		if errors.Is(context.Cause(signalled), ctrlC) {
			c.interrupt(ctx, gateway, out, id)
		}
	})()
	if out.stderr.terminal {
		defer time.AfterFunc(queuedNoticeAfter, func() { c.explainWait(ctx, gateway, out, id) }).Stop()
	}

	line := &lineWriter{to: out.stdout}
	if c.NoStream {
		turn, err = c.wait(ctx, gateway, out, line, id)
	} else {
		turn, err = c.stream(ctx, gateway, out, line, id)
	}
	if out.stdout.terminal {
		err = errors.Join(err, line.endLine())
	}
	if err != nil {
		return fmt.Errorf("follow turn %s: %w", id, err)
	}
	return outcome(turn)
}

func (c *submitCommand) wait(ctx context.Context, gateway *client.Client, out *console, line *lineWriter, id string) (*client.Turn, error) {
	turn, err := gateway.Wait(ctx, c.SessionID, id)
	if err != nil {
		return nil, err
	}
	if out.json {
		return turn, out.printJSON(apiJSON{turn})
	}
	return turn, line.print(turn.GetAnswer())
}

func (c *submitCommand) stream(ctx context.Context, gateway *client.Client, out *console, line *lineWriter, id string) (*client.Turn, error) {
	show := (&answerPrinter{out: line}).print
	if out.json {
		show = func(event *client.Event) error { return out.printJSON(apiJSON{event}) }
	}
	var last *client.Event
	for event, err := range gateway.Events(ctx, c.SessionID, client.EventFilter{TurnID: id}) {
		if errors.Is(err, client.ErrCursorExpired) {
			out.notef("some events expired before they were read; waiting for the answer")
			break
		} else if err != nil {
			return nil, err
		}
		if last != nil && event.GetKind() == client.EventTurnStarted {
			out.notef("turn %s started again, attempt %d", id, event.GetAttempt())
		}
		last = event
		if err := show(event); err != nil {
			return nil, err
		}
	}
	turn, err := endedTurn(ctx, gateway, c.SessionID, id, last)
	if err != nil || last.GetKind() == client.EventTurnResult {
		return turn, err
	}
	return turn, show(&client.Event{Kind: client.EventTurnResult, TurnId: id, Attempt: turn.GetAttempt(), Data: turn.GetAnswer(), Turn: turn})
}

func (c *submitCommand) interrupt(ctx context.Context, gateway *client.Client, out *console, id string) {
	turn, err := gateway.Interrupt(ctx, c.SessionID, id)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		out.notef("cannot interrupt turn %s: %v", id, err)
	case turn.GetState() == client.TurnRunning:
		out.notef("interrupting; press Ctrl-C again to leave at once")
	}
}

// explainWait is only a hint, so it keeps quiet about its own failures.
func (c *submitCommand) explainWait(ctx context.Context, gateway *client.Client, out *console, id string) {
	if turn, _ := gateway.GetTurn(ctx, c.SessionID, id); turn.GetState() != client.TurnQueued {
		return
	}
	status, _ := gateway.GetStatus(ctx, c.SessionID)
	if running := status.GetRunningTurn(); running == nil {
		out.notef("still waiting for a worker of the agent %q; `sessiond work` starts one", c.Agent)
	} else if running.GetTurnId() != id {
		out.notef("still queued behind turn %s", running.GetTurnId())
	}
}
