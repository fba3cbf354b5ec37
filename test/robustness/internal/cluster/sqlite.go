//go:build linux

package cluster

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	_ "modernc.org/sqlite" // the driver
)

// sqliteFiles has a file for each service, so that a paused process blocks only those that share its file.
type sqliteFiles struct{ dir string }

func startSQLite(t testing.TB) Database { return sqliteFiles{t.TempDir()} }

func (s sqliteFiles) file(service string) string { return filepath.Join(s.dir, service+".db") }

func (s sqliteFiles) flags() (flags []string) {
	for _, service := range services {
		flags = append(flags, "--"+service+"-store", "sqlite:"+s.file(service))
	}
	return flags
}

func (s sqliteFiles) faults(c *Cluster) []fault {
	return []fault{
		// Lowering the servers' file size limit fills their disk without the right to mount one.
		// Writes past the limit fail, and one that crosses it is torn.
		{kind: "full disk", aim: c.onDatabase(func(random *rand.Rand) {
			limitFileSize(c.Servers, 32<<10+random.Uint64N(256<<10))
			time.Sleep(between(random, time.Second, 2*time.Second))
			limitFileSize(c.Servers, unix.RLIM_INFINITY)
		})},
		// SQLite runs inside the servers. With all of them dead, the next to open a file recovers its log.
		{kind: "database restart", aim: c.onDatabase(func(*rand.Rand) {
			for _, server := range c.Servers {
				server.busy.Lock()
				defer server.busy.Unlock()
			}
			for _, server := range c.Servers {
				server.Kill()
			}
			c.startServers()
		})},
	}
}

func limitFileSize(servers []*Process, bytes uint64) {
	for _, server := range servers {
		l := server.current.Load()
		select {
		case <-l.ended: // Another fault has killed it.
		default:
			_ = unix.Prlimit(l.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil)
		}
	}
}

func (s sqliteFiles) with(service string, use func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", "file:"+s.file(service)+"?_pragma=busy_timeout(5000)")
	if err != nil {
		return err
	}
	defer db.Close()
	return use(db)
}

func (s sqliteFiles) wipeLeases(ctx context.Context) error {
	return s.with("lease", func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, "DELETE FROM conversation_lock; DELETE FROM worker_lease")
		return err
	})
}

func (s sqliteFiles) Sizes(ctx context.Context) (map[string]float64, error) {
	sizes := map[string]float64{}
	for _, service := range services {
		err := s.with(service, func(db *sql.DB) error {
			var bytes float64
			err := db.QueryRowContext(ctx, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").Scan(&bytes)
			sizes[service+".db bytes"] = bytes
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return sizes, nil
}
