package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/cli/transfer"
)

type exportCommand struct {
	File     string            `arg:"" optional:"" default:"-" help:"The file to write. If it is - or absent, standard output."`
	Agent    string            `placeholder:"NAME" help:"Only this agent's sessions."`
	Owner    *string           `placeholder:"ID" help:"Only this end user's sessions."`
	Labels   map[string]string `name:"label" mapsep:"none" placeholder:"KEY=VALUE" help:"Only the sessions with this label. Repeatable."`
	Sessions []string          `name:"session" sep:"none" placeholder:"ID" help:"Only this session. Repeatable."`
}

func (c *exportCommand) Run(ctx context.Context, gateway *client.Client, out *console, exit *exitHooks) error {
	selection := transfer.Selection{RecordFilter: client.RecordFilter{Agent: c.Agent, Labels: c.Labels}, SessionIDs: c.Sessions}
	if c.Owner != nil {
		// An unset shell variable must not hand one user the data of all.
		if selection.Owner = *c.Owner; selection.Owner == "" {
			return usagef("--owner is empty")
		}
	}
	// Progress would be mixed into the lines, if those go to the terminal too.
	toTerminal := c.File == "-" && out.stdout.terminal
	p := startProgress(out, "exported", "were deleted meanwhile", !toTerminal)
	export := func(to io.Writer) error {
		buffered := bufio.NewWriterSize(to, 64<<10)
		return cmp.Or(transfer.Export(ctx, gateway, buffered, selection, &p.tally), buffered.Flush())
	}
	switch {
	case toTerminal:
		return p.finish(transfer.Export(ctx, gateway, out.stdout, selection, &p.tally))
	case c.File == "-":
		return p.finish(export(out.stdout))
	default:
		return p.finish(writeWhole(c.File, exit, export))
	}
}

// writeWhole gives a file its name only once all of it is on the disk. Nobody else may read it.
func writeWhole(name string, exit *exitHooks, write func(io.Writer) error) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		// A pipe or a device must not be replaced.
		file, err := os.OpenFile(name, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(write(file), file.Close())
	}
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	file, err := os.CreateTemp(filepath.Dir(name), "."+filepath.Base(name)+".partial-")
	if err != nil {
		return fmt.Errorf("write %s: %w", name, errors.Unwrap(err))
	}
	exit.add(func() { _ = os.Remove(file.Name()) })
	if err := cmp.Or(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}

type importCommand struct {
	File        string `arg:"" optional:"" default:"-" help:"A file that export wrote. If it is - or absent, standard input."`
	Overwrite   bool   `help:"Delete and replace the sessions and tasks that exist, rather than skip them."`
	OtherTenant bool   `help:"Store the sessions for the token's tenant even if they were exported from another."`
}

func (c *importCommand) Run(ctx context.Context, gateway *client.Client, out *console) (err error) {
	from := os.Stdin
	if c.File != "-" {
		if from, err = os.Open(c.File); err != nil {
			return usagef("%w", err)
		}
		defer from.Close()
	} else if isTerminal(from) {
		return usagef("name a file to import, or pipe one in")
	}
	p := startProgress(out, "imported", "exist and were skipped", true)
	return p.finish(transfer.Import(ctx, gateway, from, transfer.Options{Overwrite: c.Overwrite, OtherTenant: c.OtherTenant}, &p.tally))
}
