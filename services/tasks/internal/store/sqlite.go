package store

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"time"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

type sqliteStore struct{ db *backend.SQLite }

//go:embed sql/sqlite.sql
var sqliteFile string

var (
	sqliteSQL = backend.ParseSQL(sqliteFile)

	sqlitePut           = sqliteSQL.Statement("put")
	sqliteLoad          = sqliteSQL.Statement("load")
	sqliteSaveProgress  = sqliteSQL.Statement("save_progress")
	sqliteListOfSession = sqliteSQL.Statement("list_of_session")
	sqliteListOfContext = sqliteSQL.Statement("list_of_context")
	sqliteListOfTenant  = sqliteSQL.Statement("list_of_tenant")
	sqliteRemove        = sqliteSQL.Statement("remove")
	sqliteErase         = sqliteSQL.Statement("erase")
	sqliteSilent        = sqliteSQL.Statement("silent")
	sqliteDueNotices    = sqliteSQL.Statement("due_notices")
)

func scanSQLite(row backend.Row) (*Task, error) {
	var t Task
	var startedAt, endedAt, heartbeatAt, noticeDueAt *int64
	err := row.Scan(&t.Key, &t.Tenant, &t.SessionID, &t.Generation, &t.ExecutionID, &t.ContextID, &t.Owner.Type, &t.Owner.ID,
		&t.OutputOffset, &startedAt, &t.Revision, &t.State, &endedAt, &heartbeatAt, &t.SubagentName, &t.Description, &t.OwnerName,
		&t.LostInput, &noticeDueAt)
	t.StartedAt, t.EndedAt, t.HeartbeatAt, t.NoticeDueAt = fromMicros(startedAt), fromMicros(endedAt), fromMicros(heartbeatAt), fromMicros(noticeDueAt)
	return &t, err
}

func (s sqliteStore) exec(ctx context.Context, query string, args ...any) (changed bool, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		rows, err := tx.Exec(query, args...)
		changed = rows > 0
		return err
	})
	return changed, err
}

func (s sqliteStore) Now(ctx context.Context) (now time.Time, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		now = tx.Now
		return nil
	})
	return now, err
}

func (s sqliteStore) Put(ctx context.Context, t *Task, ifAbsent bool) error {
	return cas.Outcome(s.exec(ctx, sqlitePut,
		t.Key, t.Tenant, t.SessionID, t.Generation, t.ExecutionID, t.ContextID, t.Owner.Type, t.Owner.ID,
		t.OutputOffset, toMicros(t.StartedAt), t.Revision, t.State, toMicros(t.EndedAt), toMicros(t.HeartbeatAt),
		t.SubagentName, t.Description, t.OwnerName, ifAbsent, t.LostInput, toMicros(t.NoticeDueAt)))
}

func (s sqliteStore) Load(ctx context.Context, key string) (task *Task, now time.Time, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		now = tx.Now
		task, err = scanSQLite(tx.QueryRow(sqliteLoad, key))
		return err
	})
	if errors.Is(err, sql.ErrNoRows) {
		return nil, now, nil
	}
	return task, now, err
}

func (s sqliteStore) SaveProgress(ctx context.Context, key string, expected int64, p Progress) error {
	return cas.Outcome(s.exec(ctx, sqliteSaveProgress, key, expected, p.Revision, p.State, toMicros(p.EndedAt), toMicros(p.HeartbeatAt), toMicros(p.NoticeDueAt)))
}

var errPageFull = errors.New("the page is full")

func (s sqliteStore) List(ctx context.Context, filter Filter, limit, maxBytes int) (page []*Task, more bool, err error) {
	bytes := 0
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(func(row backend.Row) error {
			if len(page) == limit || bytes >= maxBytes {
				return errPageFull
			}
			task, err := scanSQLite(row)
			page, bytes = append(page, task), bytes+task.size()
			return err
		}, sqliteList(filter), filter.sqlArgs()...)
	})
	if errors.Is(err, errPageFull) {
		return page, true, nil
	}
	return page, false, err
}

func sqliteList(filter Filter) string {
	switch {
	case filter.SessionID != "":
		return sqliteListOfSession
	case filter.ContextID != "":
		return sqliteListOfContext
	}
	return sqliteListOfTenant
}

func (s sqliteStore) Remove(ctx context.Context, key string) error {
	_, err := s.exec(ctx, sqliteRemove, key)
	return err
}

func (s sqliteStore) Erase(ctx context.Context, tenant, sessionID string, generation int64) error {
	_, err := s.exec(ctx, sqliteErase, tenant, sessionID, generation)
	return err
}

func (s sqliteStore) Silent(ctx context.Context, silentFor time.Duration, limit int) ([]string, error) {
	return s.oldest(ctx, sqliteSilent, silentFor, limit)
}

func (s sqliteStore) DueNotices(ctx context.Context, limit int) ([]string, error) {
	return s.oldest(ctx, sqliteDueNotices, 0, limit)
}

func (s sqliteStore) oldest(ctx context.Context, query string, age time.Duration, limit int) (keys []string, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(func(row backend.Row) error {
			var key string
			err := row.Scan(&key)
			keys = append(keys, key)
			return err
		}, query, tx.Now.Add(-age).UnixMicro(), limit)
	})
	return keys, err
}

func toMicros(t *time.Time) *int64 {
	if t == nil {
		return nil
	}
	return new(t.UnixMicro())
}

func fromMicros(micros *int64) *time.Time {
	if micros == nil {
		return nil
	}
	return new(time.UnixMicro(*micros))
}
