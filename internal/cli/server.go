package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"aimon.example/sessiond.git/internal/app"
)

type serveCommand struct {
	app.Config
}

func (*serveCommand) BeforeReset(parsed *kong.Context) error { return refuseClientFlags(parsed) }

func (c *serveCommand) Run(ctx context.Context) error {
	return app.Serve(ctx, &c.Config, os.Stderr)
}

type migrateCommand struct {
	app.MigrateConfig
}

func (*migrateCommand) BeforeReset(parsed *kong.Context) error { return refuseClientFlags(parsed) }

func (c *migrateCommand) Run(ctx context.Context) error {
	return app.Migrate(ctx, &c.MigrateConfig, os.Stdout)
}

// refuseClientFlags keeps `migrate --url postgres://...` from quietly migrating the default store.
func refuseClientFlags(parsed *kong.Context, except ...string) error {
	for _, flag := range parsed.Model.Flags {
		if flag == parsed.Model.HelpFlag || slices.Contains(except, flag.Name) {
			continue
		}
		flag.Hidden = true
		if onCommandLine(parsed, flag.Name) {
			return fmt.Errorf("%s has no flag --%s", parsed.Selected().Path(), flag.Name)
		}
	}
	return nil
}
