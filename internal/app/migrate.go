package app

import (
	"context"
	"errors"
	"fmt"
	"io"

	"aimon.example/sessiond.git/internal/storage/backend"
)

// MigrateConfig holds the flags of `sessiond migrate`.
type MigrateConfig struct {
	Layout               `embed:""`
	backend.RedisRepairs `embed:""`

	Print bool `help:"Write the statements to standard output, and connect to nothing."`
}

// Validate is called by the flag parser.
func (c *MigrateConfig) Validate() error { return (&Config{Layout: c.Layout}).checkTargets() }

// Migrate brings the schema of each targeted service up to date, and reports on it.
func Migrate(ctx context.Context, config *MigrateConfig, out io.Writer) (err error) {
	parts := (&Config{Layout: config.Layout}).targetedParts()
	if config.Print {
		return printSchemas(parts, out)
	}
	pools := new(backend.Pools)
	defer func() { err = errors.Join(err, pools.Close()) }()
	for _, p := range parts {
		db, err := pools.Open(ctx, p.store)
		if err != nil {
			return err
		}
		if err := p.Schema.Repair(ctx, db, config.RedisRepairs); err != nil {
			return err
		}
		applied, err := p.Schema.Migrate(ctx, db)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "%-12s up to date (%d applied) in %s\n", p.Name(), applied, p.store); err != nil {
			return err
		}
	}
	return nil
}

func printSchemas(parts []part, out io.Writer) error {
	for _, p := range parts {
		if first := parts[0]; p.store != first.store {
			return fmt.Errorf("--print writes one script, but %s and %s have different stores: choose with --target", first.Name(), p.Name())
		}
	}
	for _, p := range parts {
		if err := p.Schema.Print(out, p.store); err != nil {
			return err
		}
	}
	return nil
}
