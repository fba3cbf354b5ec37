package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

type postgresStore struct{ db *backend.Postgres }

func (s postgresStore) Load(ctx context.Context, sessionKey string) (head Head, now time.Time, err error) {
	err = s.db.ReadRow(ctx, `SELECT coalesce(revision, 0), released_at, coalesce(state::text, ''), now()
		FROM (SELECT) AS always LEFT JOIN conversation_signal_head ON conversation_id = $1`, sessionKey).
		Scan(&head.Revision, (*zeronull.Timestamptz)(&head.ReleasedAt), &head.State, &now)
	return head, now, err
}

// Events are written only by the statement that wins the head, and commit with it.
// So a seq is never visible before a lower one, and a rollback leaves no hole.
const (
	postgresCreate = `
WITH won AS (
  INSERT INTO conversation_signal_head (conversation_id, revision, released_at, state)
  VALUES ($1, $2::bigint + 1, $3, $4) ON CONFLICT DO NOTHING RETURNING 1
)` + postgresAppend

	postgresUpdate = `
WITH won AS (
  UPDATE conversation_signal_head SET revision = revision + 1, released_at = $3, state = $4
  WHERE conversation_id = $1 AND revision = $2 RETURNING 1
)` + postgresAppend

	postgresAppend = `, appended AS (
  INSERT INTO conversation_signal (conversation_id, origin_node_id, payload,
    seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at, body)
  SELECT $1, '', '{}', event.* FROM won, unnest($5::bigint[], $6::bigint[], $7::text[], $8::text[], $9::integer[],
    $10::bigint[], $11::bigint[], $12::boolean[], $13::timestamptz[], $14::bytea[]) AS event
)`

	postgresDrop = `, dropped AS (
  DELETE FROM conversation_signal WHERE EXISTS (SELECT FROM won) AND conversation_id = $1 AND seq >= $15 AND seq < $16
)`
)

func (s postgresStore) Save(ctx context.Context, sessionKey string, change Change) error {
	head, events, statement := change.Head, change.Append, postgresUpdate
	if head.Revision == 0 {
		statement = postgresCreate
	}
	args := []any{
		sessionKey, head.Revision, zeronull.Timestamptz(head.ReleasedAt), head.State,
		column(events, func(e Event) int64 { return e.Seq }),
		column(events, func(e Event) int64 { return e.Generation }),
		column(events, func(e Event) string { return string(e.Kind) }),
		column(events, func(e Event) string { return e.TurnID }),
		column(events, func(e Event) int32 { return e.Attempt }),
		column(events, func(e Event) int64 { return e.Offset }),
		column(events, func(e Event) int64 { return e.Size }),
		column(events, func(e Event) bool { return e.Releases }),
		column(events, func(e Event) time.Time { return e.CreatedAt }),
		column(events, func(e Event) []byte { return e.Body }),
	}
	if change.DropFrom < change.DropBefore {
		statement, args = statement+postgresDrop, append(args, change.DropFrom, change.DropBefore)
	}
	lock := backend.RowLock{Table: "conversation_signal_head", Key: sessionKey, Drops: change.DropBefore - change.DropFrom}
	return cas.Outcome(s.db.WriteIf(ctx, lock, statement+` SELECT FROM won`, args...))
}

func column[T any](events []Event, field func(Event) T) []T {
	values := make([]T, len(events))
	for i, event := range events {
		values[i] = field(event)
	}
	return values
}

func (s postgresStore) Read(ctx context.Context, sessionKey string, span Range) (events []Event, err error) {
	collect := func(rows pgx.Rows) (err error) {
		events, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (e Event, err error) {
			err = row.Scan(&e.Seq, &e.Generation, &e.Kind, &e.TurnID, &e.Attempt, &e.Offset, &e.Size, &e.Releases, &e.CreatedAt, &e.Body)
			return e, err
		})
		return err
	}
	err = s.db.ReadRows(ctx, collect, `
		SELECT seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at,
		       CASE WHEN $5 AND $6 IN ('', turn_id) THEN body END
		FROM conversation_signal
		WHERE conversation_id = $1 AND seq BETWEEN $2 AND $3
		  AND byte_offset - (SELECT byte_offset FROM conversation_signal WHERE conversation_id = $1 AND seq = $2) < $4
		ORDER BY seq`, sessionKey, span.From, span.Through, span.MaxBytes, span.WithBodies, span.TurnID)
	return events, err
}

func (s postgresStore) FirstOfTurn(ctx context.Context, sessionKey, turnID string, from int64) (seq int64, err error) {
	// Only the turn index gives this order. With turn_id = $2, the planner could walk the whole stream by seq.
	err = s.db.QueryRow(ctx, `SELECT coalesce((SELECT seq FROM (
			SELECT turn_id, seq FROM conversation_signal
			WHERE conversation_id = $1 AND turn_id <> '' AND (turn_id, seq) >= ($2, $3) ORDER BY turn_id, seq LIMIT 1
		) AS next WHERE turn_id = $2), 0)`, sessionKey, turnID, from).Scan(&seq)
	return seq, err
}

func (s postgresStore) ListDue(ctx context.Context, retention time.Duration, limit int) ([]string, error) {
	rows, err := s.db.Query(ctx, `SELECT conversation_id FROM conversation_signal_head
		WHERE released_at <= now() - $1::interval ORDER BY released_at LIMIT $2`, retention, limit)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
