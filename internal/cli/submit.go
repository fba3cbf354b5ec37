package cli

import (
	"context"
	"time"

	"aimon.example/sessiond.git/client"
)

type submitCommand struct {
	sessionArgument
	Text string `arg:"" optional:"" default:"-" help:"The input. If it is - or absent, standard input is read."`

	Agent          string            `required:"" placeholder:"NAME" help:"The agent that serves the session."`
	Owner          idFlag            `placeholder:"OWNER" help:"The end user of a session that this creates. With it, a session of \"\" starts one with a new id."`
	Title          string            `placeholder:"TEXT" help:"The title of a session that this creates."`
	IdempotencyKey string            `help:"The same key and input give the same turn."`
	Priority       priorityFlag      `default:"next" help:"The turn's place in the queue: now, next or later."`
	OnBusy         onBusyFlag        `default:"enqueue" help:"What to do if the session has a turn already: enqueue, reject, interrupt, or steer to offer the input to the running turn."`
	MaxAttempts    int32             `placeholder:"N" help:"How many times the turn may be started if its workers die or shut down. Default: 1, or 3 for a durable handler."`
	Labels         map[string]string `name:"label" mapsep:"none" placeholder:"KEY=VALUE" help:"A label to set on the session. Repeatable."`
	Resumes        string            `placeholder:"ID" help:"The turn, suspended without waits, that this input answers."`
	MustExist      bool              `help:"Fail if the session does not exist, instead of creating it."`
	At             timeFlag          `placeholder:"WHEN" help:"Queue the turn at a time or after a delay, such as 17:30, 'tomorrow 9am', 2027-01-05T09:00Z, 10m or 'in 2 days'."`
	Timeout        durationFlag      `placeholder:"DURATION" help:"Fail the turn once it has run for so long, such as 5m. Time in the queue and in waits does not count."`
	followFlags
}

func (*submitCommand) Help() string { return followHelp }

func (c *submitCommand) Run(signalled context.Context, gateway *client.Client, out *console) error {
	input, err := readInput(signalled, c.Text, out)
	if err != nil {
		return err
	}
	ctx, leave := outlastCtrlC(signalled)
	defer leave()
	turn, err := gateway.Submit(ctx, client.Submission{
		SessionID: c.SessionID, Agent: c.Agent, Input: input, IdempotencyKey: c.IdempotencyKey, Owner: string(c.Owner), Title: c.Title,
		Priority: client.Priority(c.Priority), OnBusy: client.OnBusy(c.OnBusy), MaxAttempts: c.MaxAttempts,
		Labels: c.Labels, MustExist: c.MustExist, Resumes: c.Resumes, NotBefore: c.At.time, Timeout: time.Duration(c.Timeout),
	})
	if err != nil {
		return err
	}
	if c.SessionID == "" {
		out.notef("the session is %s", turn.GetSessionId())
	}
	switch {
	case isScheduled(turn) && c.NoWait:
		out.notef("the turn is %s", turnStatus(turn))
	case isScheduled(turn):
		out.notef("turn %s is %s; waiting for it, and Ctrl-C cancels it (see --no-wait)", turn.GetTurnId(), turnStatus(turn))
	case !c.At.time.IsZero() && time.Since(c.At.time) > time.Minute:
		out.notef("%s has passed, so the turn is not delayed", c.At.time.Local().Format(time.RFC3339))
	}
	return c.follow(signalled, gateway, out, turn)
}
