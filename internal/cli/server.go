package cli

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/alecthomas/kong"

	"aimon.example/sessiond.git/internal/app"
)

type serveCommand struct {
	app.Config
}

func (*serveCommand) BeforeReset(parsed *kong.Context) error { return refuseClientFlags(parsed) }

// The collector runs whenever the heap has doubled, which for a small one is many times a second.
// The ballast counts as heap, but is never touched, and so takes no memory itself.
const ballastBytes = 32 << 20

func (c *serveCommand) Run(ctx context.Context) error {
	defer runtime.KeepAlive(make([]byte, ballastBytes))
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
