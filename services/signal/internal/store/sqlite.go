package store

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"slices"
	"time"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

//go:embed sql/sqlite.sql
var sqliteFile string

var (
	sqliteSQL         = backend.ParseSQL(sqliteFile)
	sqliteLoad        = sqliteSQL.Statement("load")
	sqliteCreate      = sqliteSQL.Statement("create")
	sqliteUpdate      = sqliteSQL.Statement("update")
	sqliteAdd         = sqliteSQL.Statement("add")
	sqliteDrop        = sqliteSQL.Statement("drop")
	sqliteStart       = sqliteSQL.Statement("start")
	sqliteStartOfTurn = sqliteSQL.Statement("start_of_turn")
	sqliteRead        = sqliteSQL.Statement("read")
	sqliteDue         = sqliteSQL.Statement("due")
)

type sqliteStore struct{ db *backend.SQLite }

func (s sqliteStore) Load(ctx context.Context, sessionKey string) (head Head, now time.Time, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) (err error) {
		now = tx.Now
		head, err = loadSQLiteHead(tx, sessionKey)
		return err
	})
	return head, now, err
}

func loadSQLiteHead(tx *backend.SQLiteTx, sessionKey string) (head Head, err error) {
	var (
		releasedAt  sql.NullInt64
		lastEventAt int64
		tail        = &head.Tail
	)
	err = tx.QueryRow(sqliteLoad, sessionKey).Scan(&head.Revision, &releasedAt, &head.State, &head.RunKey, &head.RunBase, &head.RunNext, &head.KeptSize,
		&tail.First, &tail.Last, &tail.Generation, &tail.TurnID, &tail.Attempt, &tail.Offset, &tail.Size, &lastEventAt, &tail.Body)
	if errors.Is(err, sql.ErrNoRows) {
		return head, nil
	}
	if releasedAt.Valid {
		head.ReleasedAt = time.UnixMicro(releasedAt.Int64)
	}
	tail.Kind, tail.CreatedAt = KindPacked, time.UnixMicro(lastEventAt)
	return head, err
}

func (s sqliteStore) Save(ctx context.Context, sessionKey string, change Change) error {
	return s.db.Write(ctx, func(tx *backend.SQLiteTx) error { return saveSQLite(tx, sessionKey, change) })
}

// saveSQLite also takes a head whose tail has events.
func saveSQLite(tx *backend.SQLiteTx, sessionKey string, change Change) error {
	head, tail := change.Head, change.Head.Tail
	releasedAt := sql.NullInt64{Int64: head.ReleasedAt.UnixMicro(), Valid: !head.ReleasedAt.IsZero()}
	statement, args := sqliteCreate, []any{
		sessionKey, head.Revision, releasedAt, head.State, head.RunKey, head.RunBase, head.RunNext, head.KeptSize,
		tail.First, tail.Last, tail.Generation, tail.TurnID, tail.Attempt, tail.Offset, tail.Size, tail.CreatedAt.UnixMicro(), tail.Body,
	}
	if change.Loaded != 0 {
		statement, args = sqliteUpdate, append(args, change.Loaded)
	}
	changed, err := tx.Exec(statement, args...)
	if err := cas.Outcome(changed > 0, err); err != nil {
		return err
	}
	for _, c := range change.Add {
		_, err := tx.Exec(sqliteAdd,
			sessionKey, c.First, c.Last, c.Generation, c.Kind, c.TurnID, c.Attempt, c.Offset, c.Size, c.Releases, c.CreatedAt.UnixMicro(), c.Body)
		if err != nil {
			return err
		}
	}
	if change.DropFrom < change.DropBefore {
		_, err = tx.Exec(sqliteDrop, sessionKey, change.DropFrom, change.DropBefore)
	}
	return err
}

func (s sqliteStore) Append(ctx context.Context, additions []Addition, limits AppendLimits) ([]bool, error) {
	made := make([]bool, len(additions))
	return made, s.db.Write(ctx, func(tx *backend.SQLiteTx) (err error) {
		for i, addition := range additions {
			if made[i], err = appendSQLite(tx, addition, limits); err != nil {
				return err
			}
		}
		return nil
	})
}

func appendSQLite(tx *backend.SQLiteTx, a Addition, limits AppendLimits) (made bool, err error) {
	head, err := loadSQLiteHead(tx, a.SessionKey)
	isNext := a.Number == Unnumbered || a.Number == head.RunNext || a.Number == 1 && head.RunNext == 0
	if err != nil || head.RunKey != a.RunKey || !isNext || head.KeptSize+a.Size > limits.KeptSize {
		return false, err
	}
	change := Change{Loaded: head.Revision}
	head.Revision, head.KeptSize = cas.NewRevision(), head.KeptSize+a.Size
	if a.Number != Unnumbered {
		head.RunBase, head.RunNext = min(head.RunBase, a.Number), a.Number+a.Count
	}
	tail := head.Tail
	tail.Last, tail.Size, tail.CreatedAt, tail.Body = tail.Last+a.Count, tail.Size+a.Size, tx.Now, slices.Concat(a.Body, tail.Body)
	if tail.Size >= limits.TailSize || len(tail.Body) > tailBytes {
		change.Add, tail = []Chunk{tail}, tail.EmptyAfter()
	}
	head.Tail = tail
	change.Head = head
	return true, saveSQLite(tx, a.SessionKey, change)
}

func (s sqliteStore) Read(ctx context.Context, queries []Query, limits ReadLimits) ([]Page, error) {
	pages := make([]Page, len(queries))
	return pages, s.db.Read(ctx, func(tx *backend.SQLiteTx) (err error) {
		for i, query := range queries {
			if pages[i], err = readSQLite(tx, query, limits); err != nil {
				return err
			}
		}
		return nil
	})
}

func readSQLite(tx *backend.SQLiteTx, q Query, limits ReadLimits) (page Page, err error) {
	if page.Head, err = loadSQLiteHead(tx, q.SessionKey); err != nil || !q.needsChunks(page.Head) {
		return page, err
	}
	statement, args := sqliteStart, []any{q.SessionKey, q.From}
	if q.TurnID != "" {
		statement, args = sqliteStartOfTurn, append(args, q.TurnID)
	}
	var last, offset int64
	if err := tx.QueryRow(statement, args...).Scan(&page.Start, &last, &offset); errors.Is(err, sql.ErrNoRows) {
		return page, nil
	} else if err != nil {
		return page, err
	}
	collect := func(row backend.Row) error {
		var c Chunk
		var createdAt int64
		err := row.Scan(&c.First, &c.Last, &c.Generation, &c.Kind, &c.TurnID, &c.Attempt, &c.Offset, &c.Size, &c.Releases, &createdAt, &c.Body)
		c.CreatedAt = time.UnixMicro(createdAt)
		page.Chunks = append(page.Chunks, c)
		return err
	}
	err = tx.Query(collect, sqliteRead, q.SessionKey, last, offset, limits.Events, limits.Size, limits.Strict, limits.WithBodies, q.TurnID)
	return page, err
}

func (s sqliteStore) ListDue(ctx context.Context, retention time.Duration, limit int) (sessionKeys []string, err error) {
	collect := func(row backend.Row) error {
		var key string
		err := row.Scan(&key)
		sessionKeys = append(sessionKeys, key)
		return err
	}
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(collect, sqliteDue, tx.Now.Add(-retention).UnixMicro(), limit)
	})
	return sessionKeys, err
}
