package rig

import (
	"context"
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A Meter adds up what is used between each Start and its stop.
type Meter struct {
	Store *Store
	// Servers are the processes between the client and the database. Clients are those that work for this one.
	Servers, Clients []int

	DatabaseCPU, ServerCPU, ClientCPU time.Duration
	// WALBytes stays 0 unless the store is on PostgreSQL.
	WALBytes int64
}

// Start reads this process's clock last and its stop reads it first, so the meter's own work is left out.
func (m *Meter) Start(ctx context.Context) (stop func() error, err error) {
	wal, err := m.Store.walPosition(ctx)
	if err != nil {
		return nil, err
	}
	databasePIDs, err := m.Store.pids()
	if err != nil {
		return nil, err
	}
	clientPIDs := append([]int{os.Getpid()}, m.Clients...)
	database, servers, clients := readClocks(databasePIDs), readClocks(m.Servers), readClocks(clientPIDs)
	return func() error {
		m.ClientCPU += readClocks(clientPIDs).since(clients)
		databasePIDs, err := m.Store.pids()
		if err != nil {
			return err
		}
		m.DatabaseCPU += readClocks(databasePIDs).since(database)
		m.ServerCPU += readClocks(m.Servers).since(servers)
		now, err := m.Store.walPosition(ctx)
		m.WALBytes += now - wal
		return err
	}, nil
}

func (s *Store) walPosition(ctx context.Context) (position int64, err error) {
	if s.SQL != nil {
		err = s.SQL.QueryRow(ctx, `SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint`).Scan(&position)
	}
	return position, err
}

// TableBytes returns the size of all tables on PostgreSQL, with their indexes and the rows that await vacuuming.
func (s *Store) TableBytes(ctx context.Context) (bytes int64, err error) {
	err = s.SQL.QueryRow(ctx, `SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables`).Scan(&bytes)
	return bytes, err
}

// pids returns the database server and its children.
func (s *Store) pids() ([]int, error) {
	if s.pid == 0 {
		return nil, nil
	}
	all, err := procfs.AllProcs()
	pids := []int{s.pid}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID == s.pid {
			pids = append(pids, process.PID)
		}
	}
	return pids, err
}

type clocks map[int]time.Duration

// readClocks leaves out the processes that have ended. /proc counts in ticks of 10 ms, too coarse for a short round.
func readClocks(pids []int) clocks {
	read := clocks{}
	for _, pid := range pids {
		var used unix.Timespec
		// The id that clock_getcpuclockid(3) gives.
		if unix.ClockGettime(int32(^pid<<3|2), &used) == nil {
			read[pid] = time.Duration(used.Nano())
		}
	}
	return read
}

func (c clocks) since(earlier clocks) (used time.Duration) {
	for pid, now := range c {
		used += now - earlier[pid]
	}
	return used
}

// PeakMiB adds up the most that each process has had resident.
func PeakMiB(pids []int) (sum float64, _ error) {
	for _, pid := range pids {
		process, err := procfs.NewProc(pid)
		if err != nil {
			return 0, err
		}
		status, err := process.NewStatus()
		if err != nil {
			return 0, err
		}
		sum += float64(status.VmHWM) / (1 << 20)
	}
	return sum, nil
}
