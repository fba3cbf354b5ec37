package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"aimon.example/sessiond.git/internal/backend"
	"aimon.example/sessiond.git/internal/cas"
	"aimon.example/sessiond.git/internal/keys"
)

type postgresStore struct{ db *backend.Postgres }

// postgresItems finds session $1's items with the turn ids $2, by one probe each. Only the
// turn index has this collation, so stale statistics cannot make the planner walk the queue.
//
// Here and below, (SELECT $n) hides a value from the planner. It would otherwise find a plan for
// each call's values worthwhile, and making that costs several times as much as running it.
const postgresItems = `unnest((SELECT $2::text[])) AS wanted (turn_id), LATERAL (
  SELECT id FROM conversation_inbox WHERE conversation_id COLLATE "C" = $1 AND turn_id = wanted.turn_id LIMIT 1) AS item`

// The snapshot is taken after now(), so by that clock a mailbox that had just become ready would seem not to be.
const postgresLoad = `
SELECT clock_timestamp(), ARRAY(SELECT turn_id FROM ` + postgresItems + `),
  coalesce(revision, 0), coalesce(generation, 0), coalesce(agent_key, ''), coalesce(item_count, 0),
  coalesce(fence, 0), coalesce(released, false), hidden_until, ready_at, expires_at
FROM (SELECT) AS always LEFT JOIN conversation_mailbox ON conversation_id = $1`

func (s postgresStore) Load(ctx context.Context, sessionKey string, turnIDs []string) (loaded Snapshot, err error) {
	box := &loaded.Mailbox
	err = s.db.ReadRow(ctx, postgresLoad, sessionKey, turnIDs).Scan(&loaded.Now, &loaded.Present,
		&box.Revision, &box.Generation, &box.AgentKey, &box.ItemCount, &box.Fence, &box.Released,
		(*zeronull.Timestamptz)(&box.HiddenUntil), (*zeronull.Timestamptz)(&box.ReadyAt), (*zeronull.Timestamptz)(&box.ExpiresAt))
	return loaded, err
}

// Items are written only if the mailbox is, so an Ack that empties it cannot unset the
// ready time of an item delivered meanwhile. Counting the cleared rows makes their
// removal run before the insert, which may reuse one of their turn ids.
const postgresSave = `
WITH created AS (
  INSERT INTO conversation_mailbox
    (conversation_id, revision, generation, agent_key, item_count, fence, released, hidden_until, ready_at, expires_at)
  SELECT $1::text, $4::bigint, $5::bigint, $6::text, $7::integer, $8::bigint, $9::boolean,
    $10::timestamptz, $11::timestamptz, $12::timestamptz
  WHERE (SELECT $3::bigint) = 0 ON CONFLICT DO NOTHING RETURNING 1
), updated AS (
  UPDATE conversation_mailbox SET revision = $4, generation = $5, agent_key = $6, item_count = $7,
    fence = $8, released = $9, hidden_until = $10, ready_at = $11, expires_at = $12
  WHERE conversation_id = $1 AND revision = $3 RETURNING 1
), saved AS (
  SELECT FROM created UNION ALL SELECT FROM updated
), cleared AS (
  DELETE FROM conversation_inbox WHERE (SELECT $13::boolean) AND EXISTS (SELECT FROM saved) AND conversation_id = $1 RETURNING 1
), removed AS (
  DELETE FROM conversation_inbox WHERE cardinality((SELECT $2::text[])) > 0 AND EXISTS (SELECT FROM saved)
    AND id = ANY (ARRAY(SELECT id FROM ` + postgresItems + `))
), added AS (
  INSERT INTO conversation_inbox (conversation_id, agent_ref, payload, turn_id, priority, seq)
  SELECT $1, $14::text, '{}', item.*
  FROM unnest((SELECT $15::text[]), (SELECT $16::smallint[]), (SELECT $17::bigint[])) AS item
  WHERE EXISTS (SELECT FROM saved) AND (SELECT count(*) FROM cleared) >= 0
)
SELECT FROM saved`

func (s postgresStore) Save(ctx context.Context, change Change) error {
	lock := backend.RowLock{Table: "conversation_mailbox", Key: change.SessionKey}
	return cas.Outcome(s.db.WriteIf(ctx, lock, postgresSave, postgresSaveArgs(change)...))
}

func postgresSaveArgs(c Change) []any {
	turnIDs, priorities, seqs := make([]string, len(c.Add)), make([]int16, len(c.Add)), make([]int64, len(c.Add))
	for i, item := range c.Add {
		turnIDs[i], priorities[i], seqs[i] = item.TurnID, int16(item.Priority), item.Seq
	}
	_, agent := keys.Split(c.AgentKey)
	return []any{
		c.SessionKey, c.Remove, c.Expected, c.Revision, c.Generation, c.AgentKey, c.ItemCount, c.Fence, c.Released,
		zeronull.Timestamptz(c.HiddenUntil), zeronull.Timestamptz(c.ReadyAt), zeronull.Timestamptz(c.ExpiresAt),
		c.Clear, agent, turnIDs, priorities, seqs,
	}
}

// Rows without a seq were left by another implementation, and have no ledger entry.
const postgresPeek = `SELECT turn_id, priority, seq FROM conversation_inbox
WHERE conversation_id = $1 AND seq IS NOT NULL ORDER BY priority, seq LIMIT $2`

func (s postgresStore) Peek(ctx context.Context, sessionKey string, limit int) (items []Item, err error) {
	err = s.db.ReadRows(ctx, func(rows pgx.Rows) (err error) {
		items, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Item])
		return err
	}, postgresPeek, sessionKey, limit)
	return items, err
}

// Locking re-checks the ready time, and skipping sends rival takers to different rows.
// now() can bound the index scan before the held sessions; clock_timestamp() could not.
const postgresTake = `
UPDATE conversation_mailbox SET revision = revision + 1, hidden_until = now() + $2::interval, ready_at = now() + $2::interval
WHERE conversation_id = (
  SELECT conversation_id FROM conversation_mailbox WHERE agent_key = $1 AND ready_at <= now()
  ORDER BY ready_at LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING conversation_id, generation`

func (s postgresStore) TakeReady(ctx context.Context, agentKey string, hideFor time.Duration) (sessionKey string, generation int64, err error) {
	err = s.db.QueryRow(ctx, postgresTake, agentKey, hideFor).Scan(&sessionKey, &generation)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", 0, nil
	}
	return sessionKey, generation, err
}

// Locking re-checks the expiry, so a mailbox that has just got an item stays.
const postgresRemoveExpired = `DELETE FROM conversation_mailbox WHERE conversation_id = ANY (ARRAY(
  SELECT conversation_id FROM conversation_mailbox WHERE expires_at <= now() ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED))`

func (s postgresStore) RemoveExpired(ctx context.Context, limit int) (int, error) {
	tag, err := s.db.Exec(ctx, postgresRemoveExpired, limit)
	return int(tag.RowsAffected()), err
}
