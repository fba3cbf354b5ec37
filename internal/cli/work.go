package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"time"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/cli/program"
)

type workCommand struct {
	Command []string `arg:"" passthrough:"partial" help:"The program to run for each turn, and its arguments. Put -- before it."`

	Agent         string        `required:"" placeholder:"NAME" help:"The agent whose sessions to serve."`
	Concurrency   int           `default:"8" help:"How many turns run at once, each in a different session."`
	Lease         time.Duration `default:"30s" help:"How long its sessions stay blocked if this worker dies: from 1s to 10m."`
	Holder        string        `placeholder:"NAME" help:"The name by which show reports this worker. Default: HOST:PID."`
	ShutdownGrace time.Duration `default:"20s" help:"How long running turns get to finish after SIGTERM. The rest are stopped, and run again only if they have an attempt left."`
}

// janitorCommand is [program.JanitorCommand], which only a worker starts.
type janitorCommand struct{}

func (janitorCommand) Run() error { return program.RunJanitor(os.Stdin) }

func (*workCommand) Help() string {
	return `The program reads the input from standard input. Its standard output streams as events, and is the answer. ` +
		`An exit code other than 0 fails the turn. SESSIOND_HISTORY_FILE names a file with the earlier messages, one a line. ` +
		`SESSIOND_SESSION_ID, SESSIOND_TURN_ID and SESSIOND_ATTEMPT are set too.`
}

func (c *workCommand) Run(ctx context.Context, gateway *client.Client, out *console, exit *exitHooks) error {
	if c.Command[0] == "--" {
		c.Command = c.Command[1:]
	}
	switch {
	case len(c.Command) == 0:
		return usagef("name the program to run after --")
	case c.Concurrency <= 0:
		return usagef("--concurrency must be more than zero")
	case c.Lease <= 0:
		return usagef("--lease must be more than zero")
	case c.ShutdownGrace < 0:
		return usagef("--shutdown-grace cannot be negative")
	}
	agent, err := program.NewAgent(c.Command, out.stderr)
	if err != nil {
		return usagef("%w", err)
	}
	exit.add(agent.Close)

	log := slog.New(slog.NewTextHandler(out.stderr, nil))
	if out.json {
		log = slog.New(slog.NewJSONHandler(out.stderr, nil))
	}
	worker, err := gateway.NewWorker(client.WorkerConfig{
		Agent: c.Agent, Holder: c.Holder, Concurrency: c.Concurrency, Lease: c.Lease, Logger: log,
		// To the client, zero is the default and less is no time at all.
		ShutdownGrace: cmp.Or(c.ShutdownGrace, -1),
	})
	if err != nil {
		return usagef("%w", err)
	}
	log.Info("working", "agent", c.Agent)
	defer context.AfterFunc(ctx, func() { log.Info("draining", "grace", c.ShutdownGrace.String()) })()
	return worker.Run(ctx, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		answer, err := agent.Handle(ctx, turn)
		if err != nil {
			log.Warn("the turn did not succeed", "session", turn.SessionID, "turn", turn.ID, "error", err)
		}
		return answer, err
	})
}
