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
	sqliteActiveHeads     = sqliteSQL.Statement("active_heads")
	sqliteCreateHead      = sqliteSQL.Statement("create_head")
	sqliteUpdateHead      = sqliteSQL.Statement("update_head")
	sqliteInsertEntry     = sqliteSQL.Statement("insert_entry")
	sqliteUpdateEntry     = sqliteSQL.Statement("update_entry")
	sqliteList            = sqliteSQL.Statement("list")
	sqliteListInState     = sqliteSQL.Statement("list_in_state")
	sqliteErase           = sqliteSQL.Statement("erase")
	sqliteRemoveExpired   = sqliteSQL.Statement("remove_expired")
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
		}
		if change.Expected != 0 {
			statement, args = sqliteUpdateHead, append(args, change.Expected)
		}
		saved, err := tx.Exec(statement, args...)
		if err := cas.Outcome(saved > 0, err); err != nil || change.Entry == nil {
			return err
		}
		return saveSQLiteEntry(tx, sessionKey, change.Entry)
	})
}

func saveSQLiteEntry(tx *backend.SQLiteTx, sessionKey string, e *Entry) error {
	expiresAt := sql.NullInt64{Int64: e.ExpiresAt.UnixMicro(), Valid: !e.ExpiresAt.IsZero()}
	statement, args := sqliteUpdateEntry, []any{sessionKey, e.Seq, e.State, e.Size, e.Detail, e.Result, expiresAt}
	if e.New {
		statement, args = sqliteInsertEntry, append(args, e.IdempotencyKey, e.Input)
	}
	_, err := tx.Exec(statement, args...)
	return err
}

func (s sqliteStore) List(ctx context.Context, sessionKey string, q Query) (entries []*Entry, err error) {
	statement, args := sqliteList, []any{sessionKey, q.AfterSeq, q.Limit, q.Texts}
	if q.State != 0 {
		statement, args = sqliteListInState, append(args, q.State)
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

func (s sqliteStore) RemoveExpired(ctx context.Context, limit int) (int, error) {
	var removed int64
	err := s.db.Write(ctx, func(tx *backend.SQLiteTx) (err error) {
		removed, err = tx.Exec(sqliteRemoveExpired, tx.Now.UnixMicro(), limit)
		return err
	})
	return int(removed), err
}

func (s sqliteStore) TakeUnchecked(ctx context.Context, uncheckedFor time.Duration, limit int) (sessionKeys []string, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(func(row backend.Row) error {
			sessionKeys = append(sessionKeys, "")
			return row.Scan(&sessionKeys[len(sessionKeys)-1])
		}, sqliteTakeUnchecked, tx.Now.UnixMicro(), tx.Now.Add(-uncheckedFor).UnixMicro(), limit)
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
