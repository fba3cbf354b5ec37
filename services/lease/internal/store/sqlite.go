package store

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"math"
	"time"

	"aimon.example/sessiond.git/internal/storage/backend"
)

//go:embed sql/sqlite.sql
var sqliteFile string

var (
	sqliteSQL            = backend.ParseSQL(sqliteFile)
	sqliteAcquire        = sqliteSQL.Statement("acquire")
	sqliteFind           = sqliteSQL.Statement("find")
	sqliteSessionsOf     = sqliteSQL.Statement("sessions_of")
	sqliteExtend         = sqliteSQL.Statement("extend")
	sqliteRelease        = sqliteSQL.Statement("release")
	sqliteRemove         = sqliteSQL.Statement("remove")
	sqliteOpenWorker     = sqliteSQL.Statement("open_worker")
	sqliteExtendWorker   = sqliteSQL.Statement("extend_worker")
	sqliteMarkWorker     = sqliteSQL.Statement("mark_worker")
	sqliteListWorkers    = sqliteSQL.Statement("list_workers")
	sqliteExpireWorker   = sqliteSQL.Statement("expire_worker")
	sqliteRemoveWorker   = sqliteSQL.Statement("remove_worker")
	sqliteListHeld       = sqliteSQL.Statement("list_held")
	sqliteMissingWorkers = sqliteSQL.Statement("missing_workers")
	sqliteAnyExpired     = sqliteSQL.Statement("any_expired")
	sqliteTakeWorkers    = sqliteSQL.Statement("take_workers")
	sqliteTakeLeases     = sqliteSQL.Statement("take_leases")
)

type sqliteStore struct{ db *backend.SQLite }

// fromNow is an argument of write: the time that long after the start of the transaction.
type fromNow time.Duration

// write runs one statement, and reports whether it changed a row.
func (s sqliteStore) write(ctx context.Context, statement string, args ...any) (changed bool, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		for i, arg := range args {
			if d, ok := arg.(fromNow); ok {
				args[i] = tx.Now.Add(time.Duration(d)).UnixMicro()
			}
		}
		rows, err := tx.Exec(statement, args...)
		changed = rows > 0
		return err
	})
	return changed, err
}

func querySQLite[T any](tx *backend.SQLiteTx, scan func(backend.Row) (T, error), query string, args ...any) (list []T, err error) {
	err = tx.Query(func(row backend.Row) error {
		value, err := scan(row)
		list = append(list, value)
		return err
	}, query, args...)
	return list, err
}

func readSQLite[T any](ctx context.Context, db *backend.SQLite, scan func(backend.Row) (T, error), query string, args ...any) (list []T, err error) {
	err = db.Read(ctx, func(tx *backend.SQLiteTx) error {
		list, err = querySQLite(tx, scan, query, args...)
		return err
	})
	return list, err
}

func (s sqliteStore) Acquire(ctx context.Context, g Grant) (lease *TimedLease, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		expiresAt := tx.Now.Add(g.TTL).UnixMicro()
		if g.WorkerKey != "" {
			expiresAt = math.MaxInt64
		}
		won, err := tx.Exec(sqliteAcquire, g.SessionKey, g.HolderID, g.WorkerKey, expiresAt, tx.Now.UnixMicro(),
			g.Replaces.HolderID, g.Replaces.Token, g.Replaces.WorkerKey)
		if err == nil && won > 0 {
			lease, err = findSQLite(tx, g.SessionKey)
		}
		return err
	})
	return lease, err
}

func (s sqliteStore) Find(ctx context.Context, sessionKey string) (lease *TimedLease, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		lease, err = findSQLite(tx, sessionKey)
		return err
	})
	return lease, err
}

func findSQLite(tx *backend.SQLiteTx, sessionKey string) (*TimedLease, error) {
	l := &TimedLease{Lease: Lease{SessionKey: sessionKey}, Now: tx.Now}
	var expiresAt int64
	err := tx.QueryRow(sqliteFind, sessionKey, tx.Now.UnixMicro()).Scan(&l.HolderID, &l.Token, &l.WorkerKey, &l.WorkerExpired, &expiresAt)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	l.ExpiresAt = time.UnixMicro(expiresAt)
	return l, err
}

func (s sqliteStore) SessionsOf(ctx context.Context, holderID string) ([]string, error) {
	return readSQLite(ctx, s.db, scanKey, sqliteSessionsOf, holderID)
}

func (s sqliteStore) Extend(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (bool, error) {
	return s.write(ctx, sqliteExtend, sessionKey, holderID, fromNow(ttl), fromNow(0))
}

func (s sqliteStore) Release(ctx context.Context, sessionKey, holderID string) error {
	_, err := s.write(ctx, sqliteRelease, sessionKey, holderID)
	return err
}

func (s sqliteStore) Remove(ctx context.Context, leases []Lease) error {
	return s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		for _, l := range leases {
			if _, err := tx.Exec(sqliteRemove, l.SessionKey, l.HolderID, l.Token, l.WorkerKey, tx.Now.UnixMicro()); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s sqliteStore) OpenWorker(ctx context.Context, workerKey string, ttl time.Duration, report []byte) error {
	_, err := s.write(ctx, sqliteOpenWorker, workerKey, fromNow(ttl), fromNow(0), report, tenantOf(workerKey))
	return err
}

func (s sqliteStore) ExtendWorker(ctx context.Context, workerKey string, ttl time.Duration, report []byte) (bool, error) {
	extended, err := s.write(ctx, sqliteExtendWorker, workerKey, fromNow(ttl), fromNow(0), report)
	if err == nil && !extended {
		_, err = s.write(ctx, sqliteMarkWorker, workerKey, fromNow(0))
	}
	return extended, err
}

func (s sqliteStore) ListWorkers(ctx context.Context, tenant string) (workers []LiveWorker, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		workers, err = querySQLite(tx, scanSQLiteWorker, sqliteListWorkers, tenant, tx.Now.UnixMicro())
		return err
	})
	return workers, err
}

func scanSQLiteWorker(row backend.Row) (w LiveWorker, err error) {
	var openedAt, reportedAt int64
	err = row.Scan(&w.Report, &openedAt, &reportedAt)
	w.OpenedAt, w.ReportedAt = time.UnixMicro(openedAt), time.UnixMicro(reportedAt)
	return w, err
}

func (s sqliteStore) ExpireWorker(ctx context.Context, workerKey string) (bool, error) {
	return s.write(ctx, sqliteExpireWorker, workerKey, fromNow(0))
}

func (s sqliteStore) RemoveWorker(ctx context.Context, workerKey string) error {
	_, err := s.write(ctx, sqliteRemoveWorker, workerKey)
	return err
}

func (s sqliteStore) ListHeld(ctx context.Context, workerKey, after string, limit int) ([]Lease, error) {
	return readSQLite(ctx, s.db, scanLease, sqliteListHeld, workerKey, after, limit)
}

func (s sqliteStore) MissingWorkers(ctx context.Context, limit int) ([]string, error) {
	return readSQLite(ctx, s.db, scanKey, sqliteMissingWorkers, limit)
}

func (s sqliteStore) TakeExpired(ctx context.Context, limit int, hideFor time.Duration) (expired Expired, err error) {
	var found bool
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.QueryRow(sqliteAnyExpired, tx.Now.UnixMicro()).Scan(&found)
	})
	if err != nil || !found {
		return expired, err
	}
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) (err error) {
		args := []any{tx.Now.UnixMicro(), tx.Now.Add(hideFor).UnixMicro(), limit}
		if expired.WorkerKeys, err = querySQLite(tx, scanKey, sqliteTakeWorkers, args...); err == nil {
			expired.Leases, err = querySQLite(tx, scanLease, sqliteTakeLeases, args...)
		}
		return err
	})
	return expired, err
}
