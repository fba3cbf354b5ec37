package store

import (
	"context"
	_ "embed"
	"time"

	"github.com/jackc/pgx/v5"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

//go:embed sql/postgres.sql
var postgresFile string

var (
	postgresSQL                      = backend.ParseSQL(postgresFile)
	postgresLoadByKey                = postgresSQL.Statement("load_by_key")
	postgresLoadBySeq                = postgresSQL.Statement("load_by_seq")
	postgresRevisions                = postgresSQL.Statement("revisions")
	postgresHeads                    = postgresSQL.Statement("heads")
	postgresActiveHeads              = postgresSQL.Statement("active_heads")
	postgresCreateHead               = postgresSQL.Statement("create_head")
	postgresCreateHeadAndEntry       = postgresSQL.Statement("create_head_and_entry")
	postgresUpdateHead               = postgresSQL.Statement("update_head")
	postgresUpdateHeadAndInsertEntry = postgresSQL.Statement("update_head_and_insert_entry")
	postgresUpdateHeadAndEntry       = postgresSQL.Statement("update_head_and_entry")
	postgresUpdateHeadAndOthers      = postgresSQL.Statement("update_head_and_others")
	postgresList                     = postgresSQL.Statement("list")
	postgresListInState              = postgresSQL.Statement("list_in_state")
	postgresListBack                 = postgresSQL.Statement("list_back")
	postgresListBackInState          = postgresSQL.Statement("list_back_in_state")
	postgresErase                    = postgresSQL.Statement("erase")
	postgresExpire                   = postgresSQL.Statement("expire")
	postgresTakeDue                  = postgresSQL.Statement("take_due")
	postgresOverdue                  = postgresSQL.Statement("overdue")
	postgresTakeUnchecked            = postgresSQL.Statement("take_unchecked")
	postgresNow                      = postgresSQL.Statement("now")
	postgresUnfinishedHeads          = postgresSQL.Statement("unfinished_heads")
)

// postgresExpiredInfix is what an expired entry's key has between its session and its seq.
var postgresExpiredInfix = scopedKey("", expiredPrefix)

type postgresStore struct{ db *backend.Postgres }

func (s postgresStore) Load(ctx context.Context, sessionKey string, ref Ref) (found Snapshot, err error) {
	var row backend.Row
	if ref.IdempotencyKey != "" {
		row = s.db.ReadSetRow(ctx, postgresLoadByKey, sessionKey, scopedKey(sessionKey, ref.IdempotencyKey))
	} else {
		row = s.db.ReadSetRow(ctx, postgresLoadBySeq, sessionKey, ref.Seq, ref.First)
	}
	var e Entry
	err = row.Scan(&found.Now, &found.Head.Revision, &found.Head.State, &e.Seq, &e.State, &e.Size, &e.Detail, &e.Input, &e.Result, &e.IdempotencyKey)
	if e.Seq != 0 {
		e.IdempotencyKey, found.Entry = unscopedKey(sessionKey, e.IdempotencyKey), &e
	}
	return found, err
}

func (s postgresStore) Revisions(ctx context.Context, sessionKeys []string) (map[string]int64, error) {
	return postgresBySession[int64](ctx, s.db, postgresRevisions, sessionKeys)
}

func (s postgresStore) Heads(ctx context.Context, sessionKeys []string) (map[string][]byte, error) {
	return postgresBySession[[]byte](ctx, s.db, postgresHeads, sessionKeys)
}

func (s postgresStore) ActiveHeads(ctx context.Context, sessionKeys []string) (map[string][]byte, error) {
	return postgresBySession[[]byte](ctx, s.db, postgresActiveHeads, sessionKeys)
}

// postgresBySession runs a statement whose rows are a session's key and one value.
func postgresBySession[T any](ctx context.Context, db *backend.Postgres, statement string, sessionKeys []string) (map[string]T, error) {
	values := map[string]T{}
	return values, db.ReadRows(ctx, func(rows pgx.Rows) (err error) {
		for err == nil && rows.Next() {
			err = scanInto(values, rows)
		}
		return err
	}, statement, sessionKeys)
}

func (s postgresStore) Save(ctx context.Context, sessionKey string, change Change) error {
	args := append(make([]any, 0, 19), sessionKey, change.Head.Revision, change.Head.State, change.Unfinished, change.YieldAsked, change.FirstSeq,
		postgresTime(change.dueAt(time.Microsecond)))
	if change.Expected != 0 {
		args = append(args, change.Expected)
	}
	if len(change.Others)+len(change.Webhooks) > 0 {
		args = append(append(args, postgresOthers(sessionKey, change)...), postgresWebhooks(change.Webhooks))
	} else if e := change.Entry; e != nil {
		args = append(args, scopedKey(sessionKey, e.IdempotencyKey), e.State, int32(e.Size), e.Detail, e.Result, postgresTime(e.ExpiresAt), e.List())
		if e.New {
			args = append(args, e.Seq, e.InputHash, e.Input, e.Place(sessionKey))
		}
	}
	return cas.Outcome(s.db.WriteSetIf(ctx, backend.RowLock{Table: "idempotency_head", Key: sessionKey}, postgresSave(change), args...))
}

func postgresTime(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

// postgresOthers returns the entries to insert, and those to update.
func postgresOthers(sessionKey string, change Change) []any {
	added, stored := change.entries()
	columns := func(entries []*Entry, key func(*Entry) string) backend.Children {
		return backend.Children{
			column(entries, func(e *Entry) string { return scopedKey(sessionKey, key(e)) }),
			column(entries, func(e *Entry) int32 { return e.State }),
			column(entries, func(e *Entry) int32 { return int32(e.Size) }),
			column(entries, func(e *Entry) []byte { return e.Detail }),
			column(entries, func(e *Entry) []byte { return e.Result }),
			column(entries, func(e *Entry) *time.Time { return postgresTime(e.ExpiresAt) }),
			column(entries, (*Entry).List),
			column(entries, func(e *Entry) int64 { return e.Seq }),
		}
	}
	return []any{
		append(columns(added, func(e *Entry) string { return e.IdempotencyKey }),
			column(added, func(e *Entry) string { return e.InputHash }), column(added, func(e *Entry) []byte { return e.Input }),
			column(added, func(e *Entry) string { return e.Place(sessionKey) })),
		columns(stored, func(e *Entry) string { return ExpiredKey(e.Seq) }),
	}
}

func postgresSave(change Change) string {
	switch create := change.Expected == 0; {
	case len(change.Others)+len(change.Webhooks) > 0:
		return postgresUpdateHeadAndOthers
	case create && change.Entry == nil:
		return postgresCreateHead
	case create:
		return postgresCreateHeadAndEntry
	case change.Entry == nil:
		return postgresUpdateHead
	case change.Entry.New:
		return postgresUpdateHeadAndInsertEntry
	}
	return postgresUpdateHeadAndEntry
}

func (s postgresStore) List(ctx context.Context, sessionKey string, q Query) ([]*Entry, error) {
	statement, inState, args := postgresList, postgresListInState, []any{sessionKey, q.AfterSeq, q.Limit, q.Texts}
	if q.Reverse {
		statement, inState = postgresListBack, postgresListBackInState
	}
	if q.State != 0 {
		statement, args = inState, append(args, q.State)
	}
	rows, err := s.db.Query(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Entry, error) {
		entry, err := scanEntry(row)
		entry.IdempotencyKey = unscopedKey(sessionKey, entry.IdempotencyKey)
		return entry, err
	})
}

func (s postgresStore) Erase(ctx context.Context, sessionKey string, throughSeq int64, limit int) (erased int, err error) {
	err = s.db.QueryRow(ctx, postgresErase, sessionKey, throughSeq, limit, postgresExpiredInfix).Scan(&erased)
	return erased, err
}

func (s postgresStore) Expire(ctx context.Context, limit int) (expired int, err error) {
	err = s.db.QueryRow(ctx, postgresExpire, limit, postgresExpiredInfix, Succeeded).Scan(&expired)
	return expired, err
}

func (s postgresStore) TakeDue(ctx context.Context, hideFor time.Duration, limit int) ([]string, error) {
	return s.take(ctx, postgresTakeDue, hideFor, limit)
}

func (s postgresStore) Overdue(ctx context.Context) (time.Duration, error) {
	var now, earliest time.Time
	err := s.db.QueryRow(ctx, postgresOverdue).Scan(&now, &earliest)
	return now.Sub(earliest), err
}

func (s postgresStore) TakeUnchecked(ctx context.Context, uncheckedFor time.Duration, limit int) ([]string, error) {
	return s.take(ctx, postgresTakeUnchecked, uncheckedFor, limit)
}

func (s postgresStore) take(ctx context.Context, statement string, d time.Duration, limit int) ([]string, error) {
	rows, err := s.db.Query(ctx, statement, d, limit)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

func (s postgresStore) EachUnfinished(ctx context.Context, visit func(string, []byte) error) (now time.Time, err error) {
	if err := s.db.QueryRow(ctx, postgresNow).Scan(&now); err != nil {
		return now, err
	}
	rows, err := s.db.Query(ctx, postgresUnfinishedHeads)
	if err != nil {
		return now, err
	}
	var sessionKey string
	var state []byte
	_, err = pgx.ForEachRow(rows, []any{&sessionKey, &state}, func() error { return visit(sessionKey, state) })
	return now, err
}
