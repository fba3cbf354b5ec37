package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"aimon.example/sessiond.git/internal/storage/backend"
)

type sqliteStore struct{ db *backend.SQLite }

const sqliteTask = `task_id, tenant, session_id, generation, execution_id, context_id, owner_type, owner_id,
	output_offset, start_time, revision, state, end_time, last_heartbeat, subagent_name, description, owner_display_name`

func scanSQLite(row backend.Row) (*Task, error) {
	var t Task
	var startedAt, endedAt, heartbeatAt *int64
	err := row.Scan(&t.Key, &t.Tenant, &t.SessionID, &t.Generation, &t.ExecutionID, &t.ContextID, &t.Owner.Type, &t.Owner.ID,
		&t.OutputOffset, &startedAt, &t.Revision, &t.State, &endedAt, &heartbeatAt, &t.SubagentName, &t.Description, &t.OwnerName)
	t.StartedAt, t.EndedAt, t.HeartbeatAt = fromMicros(startedAt), fromMicros(endedAt), fromMicros(heartbeatAt)
	return &t, err
}

func (s sqliteStore) exec(ctx context.Context, query string, args ...any) (changed int64, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		changed, err = tx.Exec(query, args...)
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
	return conflictUnlessChanged(s.exec(ctx, `REPLACE INTO background_task (`+sqliteTask+`) SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?
		WHERE NOT (? AND EXISTS (SELECT 1 FROM background_task WHERE task_id = ?))`,
		t.Key, t.Tenant, t.SessionID, t.Generation, t.ExecutionID, t.ContextID, t.Owner.Type, t.Owner.ID,
		t.OutputOffset, toMicros(t.StartedAt), t.Revision, t.State, toMicros(t.EndedAt), toMicros(t.HeartbeatAt),
		t.SubagentName, t.Description, t.OwnerName, ifAbsent, t.Key))
}

func (s sqliteStore) Load(ctx context.Context, key string) (task *Task, now time.Time, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		now = tx.Now
		task, err = scanSQLite(tx.QueryRow(`SELECT `+sqliteTask+` FROM background_task WHERE task_id = ?`, key))
		return err
	})
	if errors.Is(err, sql.ErrNoRows) {
		return nil, now, nil
	}
	return task, now, err
}

func (s sqliteStore) SaveProgress(ctx context.Context, key string, expected int64, p Progress) error {
	return conflictUnlessChanged(s.exec(ctx, sqlSaveProgress, key, expected, p.Revision, p.State, toMicros(p.EndedAt), toMicros(p.HeartbeatAt)))
}

var errPageFull = errors.New("the page is full")

func (s sqliteStore) List(ctx context.Context, filter Filter, limit, maxBytes int) (page []*Task, more bool, err error) {
	conditions, args := sqlConditions(filter, filter.AfterKey)
	bytes := 0
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		// Each index gives the keys in order, so rows are read only as they are asked for.
		return tx.Query(func(row backend.Row) error {
			if len(page) == limit || bytes >= maxBytes {
				return errPageFull
			}
			task, err := scanSQLite(row)
			page, bytes = append(page, task), bytes+task.size()
			return err
		}, `SELECT `+sqliteTask+` FROM background_task INDEXED BY `+sqliteListIndex(filter)+`
			WHERE task_id > $1`+conditions+` ORDER BY task_id`, args...)
	})
	if errors.Is(err, errPageFull) {
		return page, true, nil
	}
	return page, false, err
}

func sqliteListIndex(filter Filter) string {
	switch {
	case filter.SessionID != "":
		return "background_task_session_idx"
	case filter.ContextID != "":
		return "background_task_tenant_context_idx"
	}
	return "background_task_tenant_idx"
}

func (s sqliteStore) Remove(ctx context.Context, key string) error {
	_, err := s.exec(ctx, sqlRemove, key)
	return err
}

func (s sqliteStore) Erase(ctx context.Context, tenant, sessionID string, generation int64) error {
	_, err := s.exec(ctx, sqlErase, tenant, sessionID, generation)
	return err
}

func (s sqliteStore) Silent(ctx context.Context, silentFor time.Duration, limit int) (keys []string, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(func(row backend.Row) error {
			var key string
			err := row.Scan(&key)
			keys = append(keys, key)
			return err
		}, `SELECT task_id FROM background_task INDEXED BY background_task_heartbeat_idx
			WHERE `+sqlUnfinished+` AND last_heartbeat <= ? ORDER BY last_heartbeat LIMIT ?`, tx.Now.Add(-silentFor).UnixMicro(), limit)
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
