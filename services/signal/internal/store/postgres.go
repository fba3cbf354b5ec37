package store

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

//go:embed sql/postgres.sql
var postgresFile string

var (
	postgresSQL    = backend.ParseSQL(postgresFile)
	postgresLoad   = postgresSQL.Statement("load")
	postgresCreate = postgresSQL.Statement("create")
	postgresUpdate = postgresSQL.Statement("update")
	postgresAppend = postgresSQL.Statement("append")
	postgresRead   = postgresSQL.Statement("read")
	postgresDue    = postgresSQL.Statement("due")
)

const postgresHeads = "conversation_stream"

type postgresStore struct{ db *backend.Postgres }

func (s postgresStore) Load(ctx context.Context, sessionKey string) (head Head, now time.Time, err error) {
	tail := &head.Tail
	tail.Kind = KindPacked
	err = s.db.ReadSetRow(ctx, postgresLoad, sessionKey).Scan(&now, &head.Revision, (*zeronull.Timestamptz)(&head.ReleasedAt), &head.State,
		&head.RunKey, &head.RunBase, &head.RunNext, &head.KeptSize,
		&tail.First, &tail.Last, &tail.Generation, &tail.TurnID, &tail.Attempt, &tail.Offset, &tail.Size, &tail.CreatedAt, &tail.Body)
	return head, now, err
}

func (s postgresStore) Save(ctx context.Context, sessionKey string, change Change) error {
	head, tail, chunks := change.Head, change.Head.Tail, change.Add
	var releasedAt *time.Time
	if !head.ReleasedAt.IsZero() {
		releasedAt = &head.ReleasedAt
	}
	statement, args := postgresCreate, []any{
		sessionKey, head.Revision, releasedAt, head.State, head.RunKey, head.RunBase, head.RunNext, head.KeptSize,
		tail.First, tail.Generation, tail.TurnID, tail.Attempt, tail.Offset, tail.CreatedAt,
		backend.Children{
			column(chunks, func(c Chunk) int64 { return c.First }),
			column(chunks, func(c Chunk) int64 { return c.Last }),
			column(chunks, func(c Chunk) int64 { return c.Generation }),
			column(chunks, func(c Chunk) string { return string(c.Kind) }),
			column(chunks, func(c Chunk) string { return c.TurnID }),
			column(chunks, func(c Chunk) int32 { return c.Attempt }),
			column(chunks, func(c Chunk) int64 { return c.Offset }),
			column(chunks, func(c Chunk) int64 { return c.Size }),
			column(chunks, func(c Chunk) bool { return c.Releases }),
			column(chunks, func(c Chunk) time.Time { return c.CreatedAt }),
			column(chunks, func(c Chunk) []byte { return c.Body }),
		},
	}
	if change.Loaded != 0 {
		statement, args = postgresUpdate, append(args, change.Loaded, change.DropFrom, change.DropBefore)
	}
	lock := backend.RowLock{Table: postgresHeads, Key: sessionKey, Drops: change.DropBefore - change.DropFrom}
	return cas.Outcome(s.db.WriteSetIf(ctx, lock, statement, args...))
}

func (s postgresStore) Append(ctx context.Context, additions []Addition, limits AppendLimits) ([]bool, error) {
	// No key has this byte, so in a shared transaction the saves come first, and none waits while this holds its heads.
	lock := backend.RowLock{Table: postgresHeads, Key: "\xff"}
	var ordinals []int64
	err := s.db.WriteRow(ctx, lock, postgresAppend,
		column(additions, func(a Addition) string { return a.SessionKey }),
		column(additions, func(a Addition) int64 { return a.RunKey }),
		column(additions, func(a Addition) int64 { return a.Number }),
		column(additions, func(a Addition) int64 { return a.Count }),
		column(additions, func(a Addition) int64 { return a.Size }),
		column(additions, func(a Addition) []byte { return a.Body }),
		cas.NewRevision(), limits.KeptSize, limits.TailSize, int64(tailBytes)).Scan(&ordinals)
	made := make([]bool, len(additions))
	for _, n := range ordinals {
		made[n-1] = true
	}
	return made, err
}

func (s postgresStore) Read(ctx context.Context, queries []Query, limits ReadLimits) (pages []Page, err error) {
	collect := func(rows pgx.Rows) error {
		pages = make([]Page, len(queries))
		var (
			n, start int64
			head     = Head{Tail: Chunk{Kind: KindPacked}}
			tail     = &head.Tail
			c        Chunk
		)
		_, err := pgx.ForEachRow(rows, []any{
			&n, &start, &head.Revision, &head.State,
			&tail.First, &tail.Last, &tail.Generation, &tail.TurnID, &tail.Attempt, &tail.Offset, &tail.Size, &tail.Body,
			&c.First, &c.Last, &c.Generation, (*string)(&c.Kind), &c.TurnID, &c.Attempt, &c.Offset, &c.Size, &c.Releases, &c.CreatedAt, &c.Body,
		}, func() error {
			page := &pages[n-1]
			if head.State != "" {
				page.Head, page.Start = head, start
			}
			if c.Last != 0 {
				page.Chunks = append(page.Chunks, c)
			}
			return nil
		})
		return err
	}
	err = s.db.ReadRows(ctx, collect, postgresRead,
		column(queries, func(q Query) string { return q.SessionKey }),
		column(queries, func(q Query) int64 { return q.From }),
		column(queries, func(q Query) string { return q.TurnID }),
		limits.Events, limits.Size, limits.Strict, limits.WithBodies)
	for _, page := range pages {
		// An ORDER BY would make the server sort the bodies.
		slices.SortFunc(page.Chunks, func(a, b Chunk) int { return cmp.Compare(a.Last, b.Last) })
	}
	return pages, err
}

func (s postgresStore) ListDue(ctx context.Context, retention time.Duration, limit int) ([]string, error) {
	rows, err := s.db.Query(ctx, postgresDue, retention, limit)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
