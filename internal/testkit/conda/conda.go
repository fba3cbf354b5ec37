// Package conda installs the programs that tests need from conda-forge.
package conda

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Install returns the bin folder of a conda-forge package, which it
// installs under cacheDir on first use.
func Install(ctx context.Context, cacheDir, name, version string) (string, error) {
	prefix := filepath.Join(cacheDir, name+"-"+version)
	bin := filepath.Join(prefix, "bin")
	// Packages embed their prefix, so a finished install cannot be renamed into
	// place. A marker, written last, tells it from an interrupted one.
	marker := filepath.Join(prefix, ".complete")
	if exists(marker) {
		return bin, nil
	}
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return "", err
	}

	lock, err := lockFile(prefix + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if exists(marker) {
		return bin, nil
	}
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}

	spec := name + "=" + version
	log.Printf("installing %s from conda-forge into %s", spec, prefix)
	install := exec.CommandContext(ctx, micromamba, "create", "--yes", "--quiet",
		"--prefix", prefix, "--override-channels", "--channel", "conda-forge", spec)
	// An installer that outlives this process keeps the lock, so the next one
	// does not write to the same folder.
	install.ExtraFiles = []*os.File{lock}
	if output, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", micromamba, err, output)
	}
	return bin, os.WriteFile(marker, nil, 0o644)
}

// lockFile waits for an exclusive lock, which lasts until the file is closed.
func lockFile(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		file.Close()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
