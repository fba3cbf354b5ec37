package dbserver

import (
	"context"
	"os"
	"strconv"

	"aimon.example/sessiond.git/internal/testkit/conda"
)

func condaInstall(ctx context.Context, cacheDir, name string, major int) (string, error) {
	return conda.Install(ctx, cacheDir, name, strconv.Itoa(major))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
