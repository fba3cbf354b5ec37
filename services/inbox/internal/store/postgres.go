package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

type postgresStore struct{ db *backend.Postgres }

// postgresItems finds session $1's items with the turn ids in a parameter, by one probe each. Only the
// turn index has this collation, so stale statistics cannot make the planner walk the queue.
//
// Here and below, (SELECT $n) hides a value from the planner. It would otherwise find a plan for
// each call's values worthwhile, and making that costs several times as much as running it.
func postgresItems(turnIDs string) string {
	return `unnest((SELECT ` + turnIDs + `::text[])) AS wanted (turn_id), LATERAL (
  SELECT id FROM conversation_inbox WHERE conversation_id COLLATE "C" = $1 AND turn_id = wanted.turn_id LIMIT 1) AS item`
}

// The snapshot is taken after now(), so by that clock a mailbox that had just become ready would seem not to be.
var postgresLoad = `
SELECT clock_timestamp(), ARRAY(SELECT turn_id FROM ` + postgresItems("$2") + `),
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

const (
	postgresCreate = `
WITH saved AS (
  INSERT INTO conversation_mailbox
    (conversation_id, revision, generation, agent_key, item_count, fence, released, hidden_until, ready_at, expires_at)
  SELECT $1::text, $3::bigint, $4::bigint, $5::text, $6::integer, $7::bigint, $8::boolean, $9::timestamptz, $10::timestamptz, $11::timestamptz
  WHERE (SELECT $2::bigint) = 0 ON CONFLICT DO NOTHING RETURNING 1
)`

	postgresUpdate = `
WITH saved AS (
  UPDATE conversation_mailbox SET revision = $3, generation = $4, agent_key = $5, item_count = $6,
    fence = $7, released = $8, hidden_until = $9, ready_at = $10, expires_at = $11
  WHERE conversation_id = $1 AND revision = $2 RETURNING 1
)`
)

// Items are written only if the mailbox is, so an Ack that empties it cannot unset the
// ready time of an item delivered meanwhile. Counting the cleared rows makes their
// removal run before the insert, which may reuse one of their turn ids.
var postgresChangeItems = `, cleared AS (
  DELETE FROM conversation_inbox WHERE (SELECT $13::boolean) AND EXISTS (SELECT FROM saved) AND conversation_id = $1 RETURNING 1
), removed AS (
  DELETE FROM conversation_inbox WHERE cardinality((SELECT $12::text[])) > 0 AND EXISTS (SELECT FROM saved)
    AND id = ANY (ARRAY(SELECT id FROM ` + postgresItems("$12") + `))
), added AS (
  INSERT INTO conversation_inbox (conversation_id, agent_ref, payload, turn_id, priority, seq)
  SELECT $1, $14::text, '{}', item.*
  FROM unnest((SELECT $15::text[]), (SELECT $16::smallint[]), (SELECT $17::bigint[])) AS item
  WHERE EXISTS (SELECT FROM saved) AND (SELECT count(*) FROM cleared) >= 0
)`

func (s postgresStore) Save(ctx context.Context, change Change) error {
	statement, args := postgresSave(change)
	return cas.Outcome(s.db.WriteIf(ctx, backend.RowLock{Table: "conversation_mailbox", Key: change.SessionKey}, statement, args...))
}

// postgresSave leaves the items' part out of a hold and its end, which would pay for setting it up.
func postgresSave(c Change) (statement string, args []any) {
	if statement = postgresUpdate; c.Expected == 0 {
		statement = postgresCreate
	}
	args = []any{
		c.SessionKey, c.Expected, c.Revision, c.Generation, c.AgentKey, c.ItemCount, c.Fence, c.Released,
		zeronull.Timestamptz(c.HiddenUntil), zeronull.Timestamptz(c.ReadyAt), zeronull.Timestamptz(c.ExpiresAt),
	}
	if c.Clear || len(c.Remove) > 0 || len(c.Add) > 0 {
		turnIDs, priorities, seqs := make([]string, len(c.Add)), make([]int16, len(c.Add)), make([]int64, len(c.Add))
		for i, item := range c.Add {
			turnIDs[i], priorities[i], seqs[i] = item.TurnID, int16(item.Priority), item.Seq
		}
		_, agent := keys.Split(c.AgentKey)
		statement, args = statement+postgresChangeItems, append(args, c.Remove, c.Clear, agent, turnIDs, priorities, seqs)
	}
	return statement + ` SELECT FROM saved`, args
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
