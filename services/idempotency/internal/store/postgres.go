package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

type postgresStore struct{ db *backend.Postgres }

// postgresKey scopes a key by session, since the table's primary key is the key alone.
func postgresKey(sessionKey, idempotencyKey string) string {
	return sessionKey + keys.Separator + idempotencyKey
}

const postgresLoad = `
SELECT now(), coalesce(head.revision, 0), head.state,
       coalesce(entry.seq, 0), coalesce(entry.state, 0), coalesce(entry.size, 0), entry.detail, entry.input, entry.result
FROM (SELECT) AS always
LEFT JOIN idempotency_head AS head ON head.conversation_id = $1
LEFT JOIN idempotency_entry AS entry ON `

func (s postgresStore) Load(ctx context.Context, sessionKey string, ref Ref) (found Snapshot, err error) {
	var row pgx.Row
	if ref.IdempotencyKey != "" {
		row = s.db.ReadRow(ctx, postgresLoad+`entry.key = $2`, sessionKey, postgresKey(sessionKey, ref.IdempotencyKey))
	} else {
		row = s.db.ReadRow(ctx, postgresLoad+`entry.conversation_id = $1 AND entry.seq = $2`, sessionKey, ref.Seq)
	}
	var e Entry
	err = row.Scan(&found.Now, &found.Head.Revision, &found.Head.State, &e.Seq, &e.State, &e.Size, &e.Detail, &e.Input, &e.Result)
	if e.Seq != 0 {
		found.Entry = &e
	}
	return found, err
}

func (s postgresStore) Revisions(ctx context.Context, sessionKeys []string) (map[string]int64, error) {
	revisions := make(map[string]int64, len(sessionKeys))
	rows, err := s.db.Query(ctx, `SELECT conversation_id, revision FROM idempotency_head WHERE conversation_id = ANY ($1)`, sessionKeys)
	if err != nil {
		return nil, err
	}
	var sessionKey string
	var revision int64
	_, err = pgx.ForEachRow(rows, []any{&sessionKey, &revision}, func() error {
		revisions[sessionKey] = revision
		return nil
	})
	return revisions, err
}

// The entry is written only if `saved` has a row, that is, if the revision matched.
const (
	postgresCreateHead = `
WITH saved AS (
  INSERT INTO idempotency_head (conversation_id, revision, state, checked_at)
  VALUES ($1, $2::bigint + 1, $3, CASE WHEN $4 THEN now() END) ON CONFLICT DO NOTHING`

	postgresUpdateHead = `
WITH saved AS (
  UPDATE idempotency_head SET revision = revision + 1, state = $3, checked_at = CASE WHEN $4 THEN coalesce(checked_at, now()) END
  WHERE conversation_id = $1 AND revision = $2`

	postgresKeyIsFree = ` AND NOT EXISTS (SELECT FROM idempotency_entry WHERE key = $12)`
)

const postgresInsertEntry = `, inserted AS (
  INSERT INTO idempotency_entry (conversation_id, seq, state, size, detail, result, status, expires_at,
                                 key, input_hash, input, created_at, last_touched_at)
  SELECT $1, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, now(), now() FROM saved
)`

const postgresUpdateEntry = `, updated AS (
  UPDATE idempotency_entry
  SET state = $6, size = $7, detail = $8, result = $9, status = $10, expires_at = $11, last_touched_at = now()
  FROM saved WHERE conversation_id = $1 AND seq = $5
)`

func (s postgresStore) Save(ctx context.Context, sessionKey string, change Change) error {
	query, args := postgresUpdateHead, []any{sessionKey, change.Head.Revision, change.Head.State, change.Unfinished}
	if change.Head.Revision == 0 {
		query = postgresCreateHead
	} else if change.Entry != nil && change.Entry.New != nil {
		query += postgresKeyIsFree
	}
	query += ` RETURNING 1)`
	if e := change.Entry; e != nil {
		status, expiresAt := "DONE", pgtype.Timestamptz{Time: e.ExpiresAt, Valid: true}
		if e.ExpiresAt.IsZero() {
			status, expiresAt.InfinityModifier = "IN_FLIGHT", pgtype.Infinity
		}
		args = append(args, e.Seq, e.State, e.Size, e.Detail, e.Result, status, expiresAt)
		if e.New == nil {
			query += postgresUpdateEntry
		} else {
			query += postgresInsertEntry
			args = append(args, postgresKey(sessionKey, e.New.IdempotencyKey), e.New.InputHash, e.Input)
		}
	}
	return cas.Outcome(s.db.WriteIf(ctx, backend.RowLock{Table: "idempotency_head", Key: sessionKey}, query+` SELECT FROM saved`, args...))
}

func (s postgresStore) List(ctx context.Context, sessionKey string, q Query) ([]*Entry, error) {
	// Two texts, not an OR, so that a prepared plan can use the index on state.
	filter, args := "", []any{sessionKey, q.AfterSeq, q.Limit, q.Texts}
	if q.State != 0 {
		filter, args = "AND state = $5", append(args, q.State)
	}
	rows, err := s.db.Query(ctx, `
		SELECT seq, state, size, detail, CASE WHEN $4 THEN input END, CASE WHEN $4 THEN result END, key
		FROM idempotency_entry WHERE conversation_id = $1 AND seq > $2 `+filter+` ORDER BY seq LIMIT $3`, args...)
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
	// Counts the rows chosen, not those deleted, which a concurrent Erase would make fewer.
	err = s.db.QueryRow(ctx, `
		WITH chosen AS (SELECT key FROM idempotency_entry WHERE conversation_id = $1 AND seq <= $2 ORDER BY seq LIMIT $3),
		erased AS (DELETE FROM idempotency_entry WHERE key = ANY (ARRAY(SELECT key FROM chosen)) AND seq <= $2)
		SELECT count(*) FROM chosen`, sessionKey, throughSeq, limit).Scan(&erased)
	return erased, err
}

func (s postgresStore) RemoveExpired(ctx context.Context, limit int) (int, error) {
	tag, err := s.db.Exec(ctx, `DELETE FROM idempotency_entry WHERE key = ANY (ARRAY(
		SELECT key FROM idempotency_entry WHERE expires_at <= now() ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED))`, limit)
	return int(tag.RowsAffected()), err
}

func (s postgresStore) TakeUnchecked(ctx context.Context, uncheckedFor time.Duration, limit int) ([]string, error) {
	rows, err := s.db.Query(ctx, `UPDATE idempotency_head SET checked_at = now() WHERE conversation_id = ANY (ARRAY(
		SELECT conversation_id FROM idempotency_head WHERE checked_at <= now() - $1::interval
		ORDER BY checked_at LIMIT $2 FOR UPDATE SKIP LOCKED)) RETURNING conversation_id`, uncheckedFor, limit)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

func (s postgresStore) EachUnfinished(ctx context.Context, visit func(string, []byte) error) (now time.Time, err error) {
	if err := s.db.QueryRow(ctx, `SELECT now()`).Scan(&now); err != nil {
		return now, err
	}
	// The order favours the partial index over a scan of every head.
	rows, err := s.db.Query(ctx, `SELECT conversation_id, state FROM idempotency_head WHERE checked_at IS NOT NULL ORDER BY checked_at`)
	if err != nil {
		return now, err
	}
	var sessionKey string
	var state []byte
	_, err = pgx.ForEachRow(rows, []any{&sessionKey, &state}, func() error { return visit(sessionKey, state) })
	return now, err
}

func scanEntry(row backend.Row) (*Entry, error) {
	var e Entry
	return &e, row.Scan(&e.Seq, &e.State, &e.Size, &e.Detail, &e.Input, &e.Result, &e.IdempotencyKey)
}
