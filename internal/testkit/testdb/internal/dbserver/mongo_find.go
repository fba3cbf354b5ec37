package dbserver

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

const preferredMongo = 8

// findMongo returns the folder that holds mongod and mongos.
func findMongo(ctx context.Context, as account) (string, error) {
	if onPath, major := mongoOnPath(ctx, as); major >= preferredMongo {
		return onPath, nil
	}
	installed, err := condaInstall(ctx, as.cacheDir, "mongodb", preferredMongo)
	if err != nil && ctx.Err() == nil {
		return "", fmt.Errorf("MongoDB is %w: put micromamba, or mongod %d or later, on PATH (%w)", ErrNotInstalled, preferredMongo, err)
	}
	return installed, err
}

// mongoOnPath reports version 0 if PATH has no server that the account can run.
func mongoOnPath(ctx context.Context, as account) (bin string, major int) {
	program, err := exec.LookPath("mongod")
	if err != nil {
		return "", 0
	}
	version, err := run(as.command(ctx, program, "--version"))
	if err != nil {
		return "", 0
	}
	if _, err := fmt.Sscanf(version, "db version v%d", &major); err != nil {
		return "", 0
	}
	return filepath.Dir(program), major
}
