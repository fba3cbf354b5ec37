package store

import (
	"context"
	_ "embed"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"aimon.example/sessiond.git/internal/storage/backend"
)

//go:embed sql/postgres.sql
var postgresFile string

var (
	postgresSQL            = backend.ParseSQL(postgresFile)
	postgresAcquire        = postgresSQL.Statement("acquire")
	postgresFind           = postgresSQL.Statement("find")
	postgresSessionsOf     = postgresSQL.Statement("sessions_of")
	postgresExtend         = postgresSQL.Statement("extend")
	postgresRelease        = postgresSQL.Statement("release")
	postgresRemove         = postgresSQL.Statement("remove")
	postgresOpenWorker     = postgresSQL.Statement("open_worker")
	postgresExtendWorker   = postgresSQL.Statement("extend_worker")
	postgresListWorkers    = postgresSQL.Statement("list_workers")
	postgresExpireWorker   = postgresSQL.Statement("expire_worker")
	postgresRemoveWorker   = postgresSQL.Statement("remove_worker")
	postgresListHeld       = postgresSQL.Statement("list_held")
	postgresMissingWorkers = postgresSQL.Statement("missing_workers")
	postgresAnyExpired     = postgresSQL.Statement("any_expired")
	postgresTakeExpired    = postgresSQL.Statement("take_expired")
)

type postgresStore struct{ db *backend.Postgres }

func sessionRow(sessionKey string) backend.RowLock {
	return backend.RowLock{Table: "conversation_lock", Key: sessionKey}
}

func workerRow(workerKey string) backend.RowLock {
	return backend.RowLock{Table: "worker_lease", Key: workerKey}
}

func (s postgresStore) Acquire(ctx context.Context, g Grant) (*TimedLease, error) {
	return scanPostgres(g.SessionKey, s.db.WriteSetRow(ctx, sessionRow(g.SessionKey), postgresAcquire,
		g.SessionKey, g.HolderID, g.WorkerKey, g.TTL.Microseconds(), g.Replaces.HolderID, g.Replaces.Token, g.Replaces.WorkerKey))
}

func (s postgresStore) Find(ctx context.Context, sessionKey string) (*TimedLease, error) {
	return scanPostgres(sessionKey, s.db.ReadSetRow(ctx, postgresFind, sessionKey))
}

func scanPostgres(sessionKey string, row backend.Row) (*TimedLease, error) {
	l := &TimedLease{Lease: Lease{SessionKey: sessionKey}}
	err := row.Scan(&l.HolderID, &l.Token, &l.WorkerKey, &l.WorkerExpired, &l.ExpiresAt, &l.Now)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return l, err
}

func (s postgresStore) SessionsOf(ctx context.Context, holderID string) ([]string, error) {
	return backend.ReadSetRows(ctx, s.db, scanKey, postgresSessionsOf, holderID)
}

func (s postgresStore) Extend(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (bool, error) {
	return s.db.WriteSetIf(ctx, sessionRow(sessionKey), postgresExtend, sessionKey, holderID, ttl.Microseconds())
}

func (s postgresStore) Release(ctx context.Context, sessionKey, holderID string) error {
	_, err := s.db.WriteSetIf(ctx, sessionRow(sessionKey), postgresRelease, sessionKey, holderID)
	return err
}

func (s postgresStore) Remove(ctx context.Context, leases []Lease) error {
	var sessionKeys, holderIDs, workerKeys []string
	var tokens []int64
	for _, l := range leases {
		sessionKeys, holderIDs = append(sessionKeys, l.SessionKey), append(holderIDs, l.HolderID)
		tokens, workerKeys = append(tokens, l.Token), append(workerKeys, l.WorkerKey)
	}
	_, err := s.db.Exec(ctx, postgresRemove, sessionKeys, holderIDs, tokens, workerKeys)
	return err
}

func (s postgresStore) OpenWorker(ctx context.Context, workerKey string, ttl time.Duration, report []byte) error {
	_, err := s.db.WriteIf(ctx, workerRow(workerKey), postgresOpenWorker, workerKey, ttl.Microseconds(), report, tenantOf(workerKey))
	return err
}

func (s postgresStore) ExtendWorker(ctx context.Context, workerKey string, ttl time.Duration, report []byte) (bool, error) {
	return s.db.WriteSetIf(ctx, workerRow(workerKey), postgresExtendWorker, workerKey, ttl.Microseconds(), report)
}

func (s postgresStore) ListWorkers(ctx context.Context, tenant string) ([]LiveWorker, error) {
	rows, err := s.db.Query(ctx, postgresListWorkers, tenant)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[LiveWorker])
}

func (s postgresStore) ExpireWorker(ctx context.Context, workerKey string) (expired bool, err error) {
	err = s.db.WriteRow(ctx, workerRow(workerKey), postgresExpireWorker, workerKey).Scan(&expired)
	return expired, err
}

func (s postgresStore) RemoveWorker(ctx context.Context, workerKey string) error {
	_, err := s.db.WriteIf(ctx, workerRow(workerKey), postgresRemoveWorker, workerKey)
	return err
}

func (s postgresStore) ListHeld(ctx context.Context, workerKey, after string, limit int) ([]Lease, error) {
	return backend.ReadSetRows(ctx, s.db, scanLease, postgresListHeld, workerKey, after, int64(limit))
}

func (s postgresStore) MissingWorkers(ctx context.Context, limit int) ([]string, error) {
	rows, err := s.db.Query(ctx, postgresMissingWorkers, limit)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

func (s postgresStore) TakeExpired(ctx context.Context, limit int, hideFor time.Duration) (expired Expired, err error) {
	var found bool
	if err := s.db.ReadRow(ctx, postgresAnyExpired).Scan(&found); err != nil || !found {
		return expired, err
	}
	rows, err := s.db.Query(ctx, postgresTakeExpired, limit, hideFor.Microseconds())
	if err != nil {
		return expired, err
	}
	taken, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Lease])
	for _, lease := range taken {
		if lease.SessionKey == "" {
			expired.WorkerKeys = append(expired.WorkerKeys, lease.WorkerKey)
		} else {
			expired.Leases = append(expired.Leases, lease)
		}
	}
	return expired, err
}
