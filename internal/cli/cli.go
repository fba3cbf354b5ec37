// Package cli is the sessiond command line.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"aimon.example/sessiond.git/internal/app"
)

type commands struct {
	Serve   serveCommand   `cmd:"" help:"Run the gateway and the services."`
	Migrate migrateCommand `cmd:"" help:"Create or upgrade the database schemas."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

type serveCommand struct{ app.Config }

func (c *serveCommand) Run(ctx context.Context) error { return app.Serve(ctx, &c.Config, os.Stderr) }

type migrateCommand struct{ app.MigrateConfig }

func (c *migrateCommand) Run(ctx context.Context) error {
	return app.Migrate(ctx, &c.MigrateConfig, os.Stdout)
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Println("sessiond", buildVersion())
	return err
}

// Main runs one command and returns its exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	parsed, err := kong.Must(new(commands), kong.Name("sessiond"), kong.DefaultEnvars("SESSIOND"), kong.BindTo(ctx, (*context.Context)(nil))).Parse(args)
	if err == nil {
		err = parsed.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "sessiond:", err)
		return 1
	}
	return 0
}
