package store

import (
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"time"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

//go:embed sql/sqlite.sql
var sqliteFile string

var (
	sqliteSQL             = backend.ParseSQL(sqliteFile)
	sqliteLoadHead        = sqliteSQL.Statement("load_head")
	sqliteLoadByKey       = sqliteSQL.Statement("load_by_key")
	sqliteLoadBySeq       = sqliteSQL.Statement("load_by_seq")
	sqliteRevisions       = sqliteSQL.Statement("revisions")
	sqliteHeads           = sqliteSQL.Statement("heads")
	sqliteActiveHeads     = sqliteSQL.Statement("active_heads")
	sqliteCreateHead      = sqliteSQL.Statement("create_head")
	sqliteUpdateHead      = sqliteSQL.Statement("update_head")
	sqliteInsertEntry     = sqliteSQL.Statement("insert_entry")
	sqliteUpdateEntry     = sqliteSQL.Statement("update_entry")
	sqliteList            = sqliteSQL.Statement("list")
	sqliteListInState     = sqliteSQL.Statement("list_in_state")
	sqliteListBack        = sqliteSQL.Statement("list_back")
	sqliteListBackInState = sqliteSQL.Statement("list_back_in_state")
	sqliteErase           = sqliteSQL.Statement("erase")
	sqliteExpire          = sqliteSQL.Statement("expire")
	sqliteEarliestDue     = sqliteSQL.Statement("earliest_due")
	sqliteTakeDue         = sqliteSQL.Statement("take_due")
	sqliteTakeUnchecked   = sqliteSQL.Statement("take_unchecked")
	sqliteUnfinishedHeads = sqliteSQL.Statement("unfinished_heads")
)

type sqliteStore struct{ db *backend.SQLite }

func (s sqliteStore) Load(ctx context.Context, sessionKey string, ref Ref) (found Snapshot, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		found.Now = tx.Now
		var firstSeq int64
		if err := tx.QueryRow(sqliteLoadHead, sessionKey).Scan(&found.Head.Revision, &found.Head.State, &firstSeq); err != nil {
			return err
		}
		var row backend.Row
		switch ref := ref.given(firstSeq); {
		case ref.IdempotencyKey != "":
			row = tx.QueryRow(sqliteLoadByKey, sessionKey, ref.IdempotencyKey)
		case ref.Seq != 0:
			row = tx.QueryRow(sqliteLoadBySeq, sessionKey, ref.Seq)
		default:
			return nil
		}
		entry, err := scanEntry(row)
		if err == nil {
			found.Entry = entry
		}
		return err
	})
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return found, err
}

func (s sqliteStore) Revisions(ctx context.Context, sessionKeys []string) (map[string]int64, error) {
	return sqliteBySession[int64](ctx, s.db, sqliteRevisions, sessionKeys)
}

func (s sqliteStore) Heads(ctx context.Context, sessionKeys []string) (map[string][]byte, error) {
	return sqliteBySession[[]byte](ctx, s.db, sqliteHeads, sessionKeys)
}

func (s sqliteStore) ActiveHeads(ctx context.Context, sessionKeys []string) (map[string][]byte, error) {
	return sqliteBySession[[]byte](ctx, s.db, sqliteActiveHeads, sessionKeys)
}

// sqliteBySession runs a statement whose rows are a session's key and one value.
func sqliteBySession[T any](ctx context.Context, db *backend.SQLite, statement string, sessionKeys []string) (map[string]T, error) {
	array, err := json.Marshal(sessionKeys)
	if err != nil {
		return nil, err
	}
	values := map[string]T{}
	return values, db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(func(row backend.Row) error { return scanInto(values, row) }, statement, string(array))
	})
}

func (s sqliteStore) Save(ctx context.Context, sessionKey string, change Change) error {
	return s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		statement, args := sqliteCreateHead, []any{
			sessionKey, change.Head.Revision, change.Head.State, change.Unfinished, tx.Now.UnixMicro(), change.YieldAsked, change.FirstSeq,
			sqliteTime(change.dueAt(time.Microsecond)),
		}
		if change.Expected != 0 {
			statement, args = sqliteUpdateHead, append(args, change.Expected)
		}
		saved, err := tx.Exec(statement, args...)
		if err := cas.Outcome(saved > 0, err); err != nil {
			return err
		}
		added, stored := change.entries()
		for _, e := range append(added, stored...) {
			if err := saveSQLiteEntry(tx, sessionKey, e); err != nil {
				return err
			}
		}
		return insertSQLiteWebhooks(tx, change.Webhooks)
	})
}

func sqliteTime(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMicro(), Valid: !t.IsZero()}
}

func saveSQLiteEntry(tx *backend.SQLiteTx, sessionKey string, e *Entry) (err error) {
	args := []any{sessionKey, e.Seq, e.State, e.Size, e.Detail, e.Result, sqliteTime(e.ExpiresAt), e.List()}
	if e.New {
		_, err = tx.Exec(sqliteInsertEntry, append(args, e.IdempotencyKey, e.Input, e.Place(sessionKey))...)
	} else {
		_, err = tx.Exec(sqliteUpdateEntry, append(args, e.Result == nil)...)
	}
	return err
}

func (s sqliteStore) List(ctx context.Context, sessionKey string, q Query) (entries []*Entry, err error) {
	statement, inState, args := sqliteList, sqliteListInState, []any{sessionKey, q.AfterSeq, q.Limit, q.Texts}
	if q.Reverse {
		statement, inState = sqliteListBack, sqliteListBackInState
	}
	if q.State != 0 {
		statement, args = inState, append(args, q.State)
	}
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(func(row backend.Row) error {
			entry, err := scanEntry(row)
			entries = append(entries, entry)
			return err
		}, statement, args...)
	})
	return entries, err
}

func (s sqliteStore) Erase(ctx context.Context, sessionKey string, throughSeq int64, limit int) (int, error) {
	var erased int64
	err := s.db.Write(ctx, func(tx *backend.SQLiteTx) (err error) {
		erased, err = tx.Exec(sqliteErase, sessionKey, throughSeq, limit)
		return err
	})
	return int(erased), err
}

func (s sqliteStore) Expire(ctx context.Context, limit int) (int, error) {
	var expired int64
	err := s.db.Write(ctx, func(tx *backend.SQLiteTx) (err error) {
		expired, err = tx.Exec(sqliteExpire, tx.Now.UnixMicro(), limit, expiredPrefix, Succeeded)
		return err
	})
	return int(expired), err
}

// It reads first, so that an idle poll does not take the file's write lock.
func (s sqliteStore) TakeDue(ctx context.Context, hideFor time.Duration, limit int) ([]string, error) {
	if late, err := s.lateness(ctx); err != nil || late < 0 {
		return nil, err
	}
	return s.take(ctx, sqliteTakeDue, 0, hideFor, limit)
}

func (s sqliteStore) Overdue(ctx context.Context) (time.Duration, error) {
	late, err := s.lateness(ctx)
	return max(late, 0), err
}

// lateness is negative if no session is due.
func (s sqliteStore) lateness(ctx context.Context) (late time.Duration, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		var earliest sql.NullInt64
		err := tx.QueryRow(sqliteEarliestDue).Scan(&earliest)
		if late = -1; earliest.Valid {
			late = tx.Now.Sub(time.UnixMicro(earliest.Int64))
		}
		return err
	})
	return late, err
}

func (s sqliteStore) TakeUnchecked(ctx context.Context, uncheckedFor time.Duration, limit int) ([]string, error) {
	return s.take(ctx, sqliteTakeUnchecked, uncheckedFor, 0, limit)
}

// take runs a statement that moves the times which are at least age ago to ahead from now.
func (s sqliteStore) take(ctx context.Context, statement string, age, ahead time.Duration, limit int) (sessionKeys []string, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(func(row backend.Row) error {
			sessionKeys = append(sessionKeys, "")
			return row.Scan(&sessionKeys[len(sessionKeys)-1])
		}, statement, tx.Now.Add(ahead).UnixMicro(), tx.Now.Add(-age).UnixMicro(), limit)
	})
	return sessionKeys, err
}

func (s sqliteStore) EachUnfinished(ctx context.Context, visit func(string, []byte) error) (now time.Time, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		now = tx.Now
		return tx.Query(func(row backend.Row) error {
			var sessionKey string
			var state []byte
			if err := row.Scan(&sessionKey, &state); err != nil {
				return err
			}
			return visit(sessionKey, state)
		}, sqliteUnfinishedHeads)
	})
	return now, err
}
