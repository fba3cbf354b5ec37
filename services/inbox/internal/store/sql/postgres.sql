-- Durations are in microseconds.

-- name: load
SELECT item.n, clock_timestamp(), coalesce(revision, 0), coalesce(generation, 0), coalesce(agent_key, ''), queued_at, ready_at, expires_at
FROM unnest($1::text[]) WITH ORDINALITY AS item (id, n)
LEFT JOIN conversation_mailbox ON conversation_id = ANY (ARRAY[item.id]);

-- name: save
-- One statement creates and updates, so that deliveries to new and known sessions share an execution.
WITH item AS (
  SELECT * FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::bigint[], $5::text[], $6::timestamptz[], $7::timestamptz[], $8::timestamptz[])
    WITH ORDINALITY AS item (id, loaded, revision, generation, agent_key, queued_at, ready_at, expires_at, n)
), created AS (
  INSERT INTO conversation_mailbox (conversation_id, revision, generation, agent_key, queued_at, ready_at, expires_at)
  SELECT id, revision, generation, agent_key, queued_at, ready_at, expires_at FROM item WHERE loaded = 0
  ON CONFLICT (conversation_id) DO NOTHING RETURNING conversation_id AS id
), updated AS (
  UPDATE conversation_mailbox AS box SET revision = item.revision, generation = item.generation, agent_key = item.agent_key,
    queued_at = item.queued_at, ready_at = item.ready_at, expires_at = item.expires_at
  FROM item WHERE box.conversation_id = ANY (ARRAY[item.id]) AND box.revision IS NOT DISTINCT FROM item.loaded
  RETURNING item.n
)
SELECT n FROM item JOIN created USING (id) UNION ALL SELECT n FROM updated;

-- name: count_ready
-- now() can bound the index scan before the hidden sessions; clock_timestamp() could not.
SELECT item.n, (SELECT count(*) FROM (
  SELECT FROM conversation_mailbox WHERE agent_key = item.agent_key AND ready_at <= now() ORDER BY ready_at LIMIT item.count) AS ready)
FROM unnest($1::text[], $2::bigint[]) WITH ORDINALITY AS item (agent_key, count, n);

-- name: take_ready
-- An agent's nth taker gets its nth ready session. Locking re-checks the ready time, and skipping sends rival statements to different rows.
WITH item AS (
  SELECT *, row_number() OVER (PARTITION BY agent_key) AS place
  FROM unnest($1::text[], $2::bigint[], $3::bigint[]) WITH ORDINALITY AS item (agent_key, hide_for, revision, n)
), picked AS MATERIALIZED (
  SELECT agent.agent_key, ready.id, row_number() OVER (PARTITION BY agent.agent_key) AS place
  FROM (SELECT agent_key, count(*) AS takers FROM item GROUP BY agent_key) AS agent, LATERAL (
    SELECT conversation_id AS id FROM conversation_mailbox WHERE agent_key = agent.agent_key AND ready_at <= now()
    ORDER BY ready_at LIMIT agent.takers FOR UPDATE SKIP LOCKED) AS ready
)
UPDATE conversation_mailbox AS box SET revision = item.revision, ready_at = now() + item.hide_for * interval '1 microsecond'
FROM item JOIN picked USING (agent_key, place) WHERE box.conversation_id = ANY (ARRAY[picked.id])
RETURNING item.n, box.conversation_id, box.generation;

-- name: dequeue
UPDATE conversation_mailbox AS box
SET revision = item.revision, queued_at = NULL, ready_at = NULL, expires_at = now() + item.keep * interval '1 microsecond'
FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::bigint[]) WITH ORDINALITY AS item (id, expected, revision, keep, n)
WHERE box.conversation_id = ANY (ARRAY[item.id]) AND box.revision IS NOT DISTINCT FROM item.expected
RETURNING item.n;

-- name: erase_foreign
DELETE FROM conversation_inbox WHERE conversation_id = $1;

-- name: remove_expired
-- Locking re-checks the expiry, so a mailbox that has just been queued stays.
DELETE FROM conversation_mailbox WHERE conversation_id = ANY (ARRAY(
  SELECT conversation_id FROM conversation_mailbox WHERE expires_at <= now() ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED));
