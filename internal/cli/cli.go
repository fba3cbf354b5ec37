// Package cli is the sessiond command line. Standard output carries results
// alone, and the exit code tells a script how a call or a turn ended.
package cli

//go:generate go run ./configdoc ../../docs/configuration.md

import (
	"context"
	"fmt"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/auth"
)

type commands struct {
	connection
	JSON bool `help:"Print results in the API's JSON form, one object a line."`

	Serve   serveCommand   `cmd:"" help:"Run the gateway and the services."`
	Migrate migrateCommand `cmd:"" help:"Create or upgrade the database schemas."`
	Keys    keysCommand    `cmd:"" help:"Create, list and revoke API keys."`

	UserToken userTokenCommand `cmd:"" help:"Make a token that reaches only one owner's sessions."`

	CreateSecrets createSecretsCommand `cmd:"" hidden:"" help:"Create the Helm chart's Secrets. The chart's Job runs this."`

	Work      workCommand      `cmd:"" help:"Serve an agent's turns by running a program."`
	Submit    submitCommand    `cmd:"" help:"Send input to a session, and print the answer as it streams."`
	Answer    answerCommand    `cmd:"" help:"Answer a turn's question, and print what follows."`
	Retry     retryCommand     `cmd:"" help:"Run a turn that did not succeed again, with its input and its steps."`
	Grants    grantsCommand    `cmd:"" help:"List and revoke remembered answers."`
	List      listCommand      `cmd:"" help:"List sessions."`
	Show      showCommand      `cmd:"" help:"Print a session's record, status, latest turn with its steps and waits, and transcript."`
	Turns     turnsCommand     `cmd:"" help:"List a session's turns, or those of all sessions."`
	Agents    agentsCommand    `cmd:"" help:"List agents with their backlog and free slots, or their workers."`
	Usage     usageCommand     `cmd:"" help:"Sum turns and tokens by owner, agent or day."`
	Rename    renameCommand    `cmd:"" help:"Set a session's title."`
	Fork      forkCommand      `cmd:"" help:"Copy a session, or its first messages, to a new one."`
	Files     filesCommand     `cmd:"" help:"Put, get, list and delete a session's files."`
	Tail      tailCommand      `cmd:"" help:"Follow a session's events."`
	Interrupt interruptCommand `cmd:"" help:"Stop a running, waiting or queued turn."`
	Yield     yieldCommand     `cmd:"" help:"Ask a session's worker to give it up."`
	Delete    deleteCommand    `cmd:"" help:"Erase a session, or all of an owner's, with transcript, turns, events, files and tasks."`
	Export    exportCommand    `cmd:"" help:"Write sessions and tasks as JSON Lines."`
	Import    importCommand    `cmd:"" help:"Store the sessions and tasks of an export."`
	Bench     benchCommand     `cmd:"" help:"Load the deployment with turns, and print their rate and latency."`
	Version   versionCommand   `cmd:"" help:"Print this binary's version."`

	Janitor janitorCommand `cmd:"" hidden:""`
}

// Parser returns the command line's grammar.
func Parser() *kong.Kong { return newParser(new(commands)) }

func newParser(c *commands) *kong.Kong {
	parser := kong.Must(c,
		kong.Name("sessiond"),
		kong.Description("Durable sessions for AI agents, on the database you already run."),
		kong.Vars{"url": client.DefaultURL},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 120}),
		kong.Help(helpWithExitCodes),
		kong.Resolvers(kong.ResolverFunc(resolveVariable)),
	)
	nameVariables(parser.Model)
	return parser
}

// Main runs one command and returns its exit code. The process must then exit.
func Main(args []string) int {
	out := newConsole()
	ctx, impatient := watchSignals()
	exit := new(exitHooks)
	defer exit.run()

	ended := make(chan error, 1)
	go func() { ended <- run(ctx, args, out, exit) }()
	select {
	case signal := <-impatient:
		return signal.exitCode()
	case err := <-ended:
		if signal, ok := stoppedBy(ctx, err); ok {
			return signal.exitCode()
		}
		if err != nil {
			// A token in the wrong place, such as that of a file's name, would be quoted.
			out.notef("%s", auth.HideTokens(err.Error()))
		}
		return exitCode(err)
	}
}

func run(ctx context.Context, args []string, out *console, exit *exitHooks) error {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	// kong would put U+FFFD in place of the bad bytes, and so act on another id or input.
	if i := slices.IndexFunc(args, func(arg string) bool { return !utf8.ValidString(arg) }); i >= 0 {
		return usagef("argument %d is not valid UTF-8", i+1)
	}
	var c commands
	parsed, err := newParser(&c).Parse(args)
	if err != nil {
		return usagef("%s (see --help)", hideSecrets(err.Error(), args))
	}
	out.json = c.JSON

	parsed.Bind(out, exit)
	parsed.BindTo(ctx, (*context.Context)(nil))
	// Only the commands that ask for a client get one, so a bad URL troubles no other.
	err = parsed.BindToProvider(func() (*client.Client, error) {
		gateway, err := c.dial(parsed)
		if err != nil {
			return nil, usagef("%w", err)
		}
		exit.add(gateway.Close)
		return gateway, nil
	})
	if err != nil {
		return err
	}
	return parsed.Run()
}

func helpWithExitCodes(options kong.HelpOptions, parsed *kong.Context) error {
	if err := kong.DefaultHelpPrinter(options, parsed); err != nil {
		return err
	}
	if command := parsed.Selected(); command != nil && !slices.Contains([]string{"submit", "answer", "retry"}, command.Name) {
		return nil
	}
	_, err := fmt.Fprint(os.Stdout, exitCodeHelp())
	return err
}
