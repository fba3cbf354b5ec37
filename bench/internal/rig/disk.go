package rig

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"aimon.example/sessiond.git/internal/cli/load"
)

// DescribeDisk times a flush in the temporary folder, where the databases are. It fails if that is in memory.
func DescribeDisk() (_ string, err error) {
	var filesystem unix.Statfs_t
	if err := unix.Statfs(os.TempDir(), &filesystem); err != nil {
		return "", err
	}
	if filesystem.Type == unix.TMPFS_MAGIC {
		return "", fmt.Errorf("%s is in memory, where no commit would wait for a disk: set TMPDIR", os.TempDir())
	}
	file, err := os.CreateTemp("", "sessiond-bench-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, file.Close(), os.Remove(file.Name())) }()
	page, flushes := make([]byte, 8<<10), make([]time.Duration, 200)
	for i := range flushes {
		started := time.Now()
		if _, err := file.WriteAt(page, 0); err != nil {
			return "", err
		}
		if err := unix.Fdatasync(int(file.Fd())); err != nil {
			return "", err
		}
		flushes[i] = time.Since(started)
	}
	return fmt.Sprintf("A disk that writes and flushes 8 KiB in %.2f ms", load.Percentile(flushes, 50)), nil
}
