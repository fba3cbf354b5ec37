package dbserver

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"aimon.example/sessiond.git/internal/testkit/conda"
)

// findRedis returns the server program of a layout.
func findRedis(ctx context.Context, as account, layout RedisLayout) (string, error) {
	product, name, wanted := "Redis", "redis-server", 8
	if layout == Valkey {
		product, name, wanted = "Valkey", "valkey-server", 9
	}
	if layout == OldestRedis || layout == OldestDurableRedis {
		bin, err := conda.Install(ctx, as.cacheDir, name, string(layout))
		if err != nil {
			return "", fmt.Errorf("%s %s is %w: put micromamba on PATH (%w)", product, layout, ErrNotInstalled, err)
		}
		return filepath.Join(bin, name), nil
	}
	if program, err := exec.LookPath(name); err == nil {
		// A program that cannot run, or is the other product under this name, leaves major at 0.
		var major int
		version, _ := run(as.command(ctx, program, "--version"))
		if _, _ = fmt.Sscanf(version, product+" server v=%d", &major); major >= wanted {
			return program, nil
		}
	}
	bin, err := condaInstall(ctx, as.cacheDir, name, wanted)
	switch {
	case err == nil:
		return filepath.Join(bin, name), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	default:
		return "", fmt.Errorf("%s is %w: put micromamba, or %s %d or later, on PATH (%w)", product, ErrNotInstalled, name, wanted, err)
	}
}
