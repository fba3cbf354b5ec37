package dbserver

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	preferredPostgres = 18
	oldestPostgres    = 15
)

// OldestPostgresVariable, if it is not empty, makes each new server one of the oldest version that sessiond supports.
const OldestPostgresVariable = "SESSIOND_TEST_OLDEST_POSTGRES"

// findPostgres returns the folder that holds postgres, initdb and pg_ctl.
func findPostgres(ctx context.Context, as account) (string, error) {
	if os.Getenv(OldestPostgresVariable) != "" {
		if debian := fmt.Sprintf("/usr/lib/postgresql/%d/bin", oldestPostgres); exists(filepath.Join(debian, "initdb")) {
			return debian, nil
		}
		return condaInstall(ctx, as.cacheDir, "postgresql", oldestPostgres)
	}
	onPath, major := postgresOnPath(ctx, as)
	if major >= preferredPostgres {
		return onPath, nil
	}
	installed, err := condaInstall(ctx, as.cacheDir, "postgresql", preferredPostgres)
	switch {
	case err == nil:
		return installed, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case major >= oldestPostgres:
		log.Printf("using PostgreSQL %d from PATH, since %d could not be installed: %v", major, preferredPostgres, err)
		return onPath, nil
	default:
		return "", fmt.Errorf("PostgreSQL is %w: put micromamba, or the server programs of PostgreSQL %d or later, on PATH (%w)",
			ErrNotInstalled, oldestPostgres, err)
	}
}

// postgresOnPath reports version 0 if PATH has no server that the account can run.
func postgresOnPath(ctx context.Context, as account) (bin string, major int) {
	program, err := exec.LookPath("postgres")
	if err != nil {
		return "", 0
	}
	if program, err = filepath.EvalSymlinks(program); err != nil {
		return "", 0
	}
	version, err := run(as.command(ctx, program, "--version"))
	if err != nil {
		return "", 0
	}
	if _, err := fmt.Sscanf(version, "postgres (PostgreSQL) %d", &major); err != nil {
		return "", 0
	}
	return filepath.Dir(program), major
}
