-- The loads and saves are set statements: each parameter is an array, with an element for each caller.
-- "= ANY (ARRAY[x])" and LATERAL make a join probe the index, whatever the tables' statistics.

-- name: load_by_key
SELECT item.n, now(), coalesce(head.revision, 0), head.state,
       coalesce(entry.seq, 0), coalesce(entry.state, 0), coalesce(entry.size, 0), entry.detail, entry.input, entry.result, item.key
FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS item (id, key, n)
LEFT JOIN idempotency_head AS head ON head.conversation_id = ANY (ARRAY[item.id])
LEFT JOIN idempotency_entry AS entry ON entry.key = ANY (ARRAY[item.key]);

-- name: load_by_seq
-- A range in the order of seqs favours the index on seq. Given an equality, the planner may take
-- the index on state, and walk all of a session's entries.
SELECT item.n, now(), coalesce(head.revision, 0), head.state,
       coalesce(entry.seq, 0), coalesce(entry.state, 0), coalesce(entry.size, 0), entry.detail, entry.input, entry.result, coalesce(entry.key, '')
FROM unnest($1::text[], $2::bigint[], $3::boolean[]) WITH ORDINALITY AS item (id, seq, first, n)
LEFT JOIN idempotency_head AS head ON head.conversation_id = ANY (ARRAY[item.id])
CROSS JOIN LATERAL (SELECT CASE WHEN item.first THEN head.first_seq ELSE item.seq END AS seq) AS wanted
LEFT JOIN LATERAL (
  SELECT seq, state, size, detail, input, result, key FROM idempotency_entry
  WHERE wanted.seq > 0 AND conversation_id = item.id AND seq BETWEEN wanted.seq AND wanted.seq
  ORDER BY seq LIMIT 1
) AS entry ON true;

-- name: revisions
SELECT conversation_id, revision FROM idempotency_head WHERE conversation_id = ANY ($1::text[]);

-- name: heads
SELECT conversation_id, state FROM idempotency_head WHERE conversation_id = ANY ($1::text[]);

-- name: active_heads
SELECT conversation_id, state FROM idempotency_head
WHERE conversation_id = ANY ($1::text[]) AND (checked_at IS NOT NULL OR yield_asked);

-- In each save, an entry is written only if `saved` has its session, that is, if the revision matched.
-- checked_at changes only when a session becomes finished or unfinished, and due_at only with a timer,
-- so a head's other updates touch no index.

-- name: create_head
WITH item AS (
  SELECT * FROM unnest($1::text[], $2::bigint[], $3::bytea[], $4::boolean[], $5::boolean[], $6::bigint[], $7::timestamptz[])
  WITH ORDINALITY AS item (id, revision, head, unfinished, yield_asked, first_seq, due_at, n)
), saved AS (
  INSERT INTO idempotency_head (conversation_id, revision, state, checked_at, yield_asked, first_seq, due_at)
  SELECT id, revision, head, CASE WHEN unfinished THEN now() END, yield_asked, first_seq, due_at FROM item
  ON CONFLICT DO NOTHING
  RETURNING conversation_id AS id
)
SELECT n FROM item JOIN saved USING (id);

-- name: create_head_and_entry
WITH item AS (
  SELECT * FROM unnest($1::text[], $2::bigint[], $3::bytea[], $4::boolean[], $5::boolean[], $6::bigint[], $7::timestamptz[],
    $8::text[], $9::integer[], $10::integer[], $11::bytea[], $12::bytea[], $13::timestamptz[], $14::integer[],
    $15::bigint[], $16::text[], $17::bytea[], $18::text[])
  WITH ORDINALITY AS item (id, revision, head, unfinished, yield_asked, first_seq, due_at,
    key, state, size, detail, result, expires_at, list, seq, input_hash, input, place, n)
), saved AS (
  INSERT INTO idempotency_head (conversation_id, revision, state, checked_at, yield_asked, first_seq, due_at)
  SELECT id, revision, head, CASE WHEN unfinished THEN now() END, yield_asked, first_seq, due_at FROM item
  ON CONFLICT DO NOTHING
  RETURNING conversation_id AS id
), inserted AS (
  INSERT INTO idempotency_entry (key, conversation_id, seq, state, size, detail, result, input_hash, input, list, place,
                                 status, expires_at, created_at, last_touched_at)
  SELECT key, id, seq, state, size, detail, result, input_hash, input, list, place,
         CASE WHEN expires_at IS NULL THEN 'IN_FLIGHT' ELSE 'DONE' END, coalesce(expires_at, 'infinity'), now(), now()
  FROM item JOIN saved USING (id)
)
SELECT n FROM item JOIN saved USING (id);

-- name: update_head
UPDATE idempotency_head AS head
SET revision = item.revision, state = item.head, yield_asked = item.yield_asked, first_seq = item.first_seq, due_at = item.due_at,
    checked_at = CASE WHEN item.unfinished THEN coalesce(head.checked_at, now()) END
FROM unnest($1::text[], $2::bigint[], $3::bytea[], $4::boolean[], $5::boolean[], $6::bigint[], $7::timestamptz[], $8::bigint[])
WITH ORDINALITY AS item (id, revision, head, unfinished, yield_asked, first_seq, due_at, expected, n)
WHERE head.conversation_id = ANY (ARRAY[item.id]) AND head.revision = item.expected
RETURNING item.n;

-- name: update_head_and_insert_entry
WITH saved AS (
  UPDATE idempotency_head AS head
  SET revision = item.revision, state = item.head, yield_asked = item.yield_asked, first_seq = item.first_seq, due_at = item.due_at,
      checked_at = CASE WHEN item.unfinished THEN coalesce(head.checked_at, now()) END
  FROM unnest($1::text[], $2::bigint[], $3::bytea[], $4::boolean[], $5::boolean[], $6::bigint[], $7::timestamptz[], $8::bigint[],
    $9::text[], $10::integer[], $11::integer[], $12::bytea[], $13::bytea[], $14::timestamptz[], $15::integer[],
    $16::bigint[], $17::text[], $18::bytea[], $19::text[])
  WITH ORDINALITY AS item (id, revision, head, unfinished, yield_asked, first_seq, due_at, expected,
    key, state, size, detail, result, expires_at, list, seq, input_hash, input, place, n)
  WHERE head.conversation_id = ANY (ARRAY[item.id]) AND head.revision = item.expected
  RETURNING item.n, item.id, item.key, item.state, item.size, item.detail, item.result, item.expires_at, item.seq, item.input_hash, item.input,
            item.list, item.place
), inserted AS (
  INSERT INTO idempotency_entry (key, conversation_id, seq, state, size, detail, result, input_hash, input, list, place,
                                 status, expires_at, created_at, last_touched_at)
  SELECT key, id, seq, state, size, detail, result, input_hash, input, list, place,
         CASE WHEN expires_at IS NULL THEN 'IN_FLIGHT' ELSE 'DONE' END, coalesce(expires_at, 'infinity'), now(), now()
  FROM saved
)
SELECT n FROM saved;

-- name: update_head_and_entry
WITH saved AS (
  UPDATE idempotency_head AS head
  SET revision = item.revision, state = item.head, yield_asked = item.yield_asked, first_seq = item.first_seq, due_at = item.due_at,
      checked_at = CASE WHEN item.unfinished THEN coalesce(head.checked_at, now()) END
  FROM unnest($1::text[], $2::bigint[], $3::bytea[], $4::boolean[], $5::boolean[], $6::bigint[], $7::timestamptz[], $8::bigint[],
    $9::text[], $10::integer[], $11::integer[], $12::bytea[], $13::bytea[], $14::timestamptz[], $15::integer[])
  WITH ORDINALITY AS item (id, revision, head, unfinished, yield_asked, first_seq, due_at, expected,
    key, state, size, detail, result, expires_at, list, n)
  WHERE head.conversation_id = ANY (ARRAY[item.id]) AND head.revision = item.expected
  RETURNING item.n, item.key, item.state, item.size, item.detail, item.result, item.expires_at, item.list
), updated AS (
  UPDATE idempotency_entry AS entry
  SET state = saved.state, list = saved.list, size = saved.size, detail = saved.detail, result = saved.result, last_touched_at = now(),
      status = CASE WHEN saved.expires_at IS NULL THEN 'IN_FLIGHT' ELSE 'DONE' END, expires_at = coalesce(saved.expires_at, 'infinity')
  FROM saved WHERE entry.key = ANY (ARRAY[saved.key])
)
SELECT n FROM saved;

-- name: update_head_and_others
-- It inserts the entries of $9 to $20, and updates those of $21 to $29. The last five parameters are webhooks.
-- If an entry expires while the update waits for its row, the row is tested again, and has its expired key by then.
WITH saved AS (
  UPDATE idempotency_head AS head
  SET revision = item.revision, state = item.head, yield_asked = item.yield_asked, first_seq = item.first_seq, due_at = item.due_at,
      checked_at = CASE WHEN item.unfinished THEN coalesce(head.checked_at, now()) END
  FROM unnest($1::text[], $2::bigint[], $3::bytea[], $4::boolean[], $5::boolean[], $6::bigint[], $7::timestamptz[], $8::bigint[])
  WITH ORDINALITY AS item (id, revision, head, unfinished, yield_asked, first_seq, due_at, expected, n)
  WHERE head.conversation_id = ANY (ARRAY[item.id]) AND head.revision = item.expected
  RETURNING item.n, item.id
), inserted AS (
  INSERT INTO idempotency_entry (key, conversation_id, seq, state, size, detail, result, input_hash, input, list, place,
                                 status, expires_at, created_at, last_touched_at)
  SELECT key, id, seq, state, size, detail, result, input_hash, input, list, place,
         CASE WHEN expires_at IS NULL THEN 'IN_FLIGHT' ELSE 'DONE' END, coalesce(expires_at, 'infinity'), now(), now()
  FROM unnest($9::bigint[], $10::text[], $11::integer[], $12::integer[], $13::bytea[], $14::bytea[], $15::timestamptz[],
    $16::integer[], $17::bigint[], $18::text[], $19::bytea[], $20::text[])
    AS added (n, key, state, size, detail, result, expires_at, list, seq, input_hash, input, place)
  JOIN saved USING (n)
), found AS MATERIALIZED (
  SELECT other.*, stored.key
  FROM unnest($21::bigint[], $22::text[], $23::integer[], $24::integer[], $25::bytea[], $26::bytea[], $27::timestamptz[], $28::integer[], $29::bigint[])
    AS other (n, expired_key, state, size, detail, result, expires_at, list, seq)
  JOIN saved USING (n)
  CROSS JOIN LATERAL (
    SELECT key FROM idempotency_entry WHERE conversation_id = saved.id AND seq BETWEEN other.seq AND other.seq ORDER BY seq LIMIT 1
  ) AS stored
), updated AS (
  UPDATE idempotency_entry AS entry
  SET state = found.state, list = found.list, detail = found.detail, last_touched_at = now(),
      result = coalesce(found.result, entry.result), size = CASE WHEN found.result IS NULL THEN entry.size ELSE found.size END,
      status = CASE WHEN found.expires_at IS NULL THEN entry.status ELSE 'DONE' END, expires_at = coalesce(found.expires_at, entry.expires_at)
  FROM found WHERE entry.key = ANY (ARRAY[found.key, found.expired_key])
), queued AS (
  INSERT INTO idempotency_webhook (key, created_at, due_at, body)
  SELECT key, created_at, due_at, body
  FROM unnest($30::bigint[], $31::text[], $32::timestamptz[], $33::timestamptz[], $34::bytea[]) AS webhook (n, key, created_at, due_at, body)
  JOIN saved USING (n)
)
SELECT n FROM saved;

-- name: list
SELECT seq, state, size, detail, CASE WHEN $4 THEN input END, CASE WHEN $4 THEN result END, key
FROM idempotency_entry WHERE conversation_id = $1 AND seq > $2 ORDER BY seq LIMIT $3;

-- name: list_in_state
SELECT seq, state, size, detail, CASE WHEN $4 THEN input END, CASE WHEN $4 THEN result END, key
FROM idempotency_entry WHERE conversation_id = $1 AND state = $5 AND seq > $2 ORDER BY seq LIMIT $3;

-- name: list_back
SELECT seq, state, size, detail, CASE WHEN $4 THEN input END, CASE WHEN $4 THEN result END, key
FROM idempotency_entry WHERE conversation_id = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3;

-- name: list_back_in_state
SELECT seq, state, size, detail, CASE WHEN $4 THEN input END, CASE WHEN $4 THEN result END, key
FROM idempotency_entry WHERE conversation_id = $1 AND state = $5 AND seq < $2 ORDER BY seq DESC LIMIT $3;

-- name: places
SELECT listed.place FROM unnest($1::integer[]) AS wanted (list)
CROSS JOIN LATERAL (
  SELECT place FROM idempotency_entry WHERE list = wanted.list AND place >= $2 AND place < $3 ORDER BY place DESC LIMIT $4
) AS listed
ORDER BY listed.place DESC LIMIT $4;

-- name: entries_at
SELECT item.n - 1, entry.*
FROM unnest($1::text[], $2::bigint[]) WITH ORDINALITY AS item (id, seq, n)
CROSS JOIN LATERAL (
  SELECT seq, state, size, detail, CASE WHEN $3 THEN input END, CASE WHEN $3 THEN result END, key FROM idempotency_entry
  WHERE conversation_id = item.id AND seq BETWEEN item.seq AND item.seq ORDER BY seq LIMIT 1
) AS entry;

-- name: unplaced
SELECT conversation_id, seq, detail, key FROM idempotency_entry
WHERE place IS NULL AND (seq, conversation_id) > ($1, $2) AND seq IS NOT NULL ORDER BY seq, conversation_id LIMIT $3;

-- name: set_places
UPDATE idempotency_entry AS entry SET list = entry.state, place = item.place
FROM unnest($1::text[], $2::text[]) AS item (key, place)
WHERE entry.key = ANY (ARRAY[item.key]) AND entry.place IS NULL;

-- name: erase
-- Counts the rows chosen, not those deleted, which a concurrent erase would make fewer. An entry may expire meanwhile,
-- and so get a key with $4 in it. "+ 0" keeps PostgreSQL 15 from scanning a whole index for the seq instead of probing the keys.
WITH chosen AS (
  SELECT key, seq FROM idempotency_entry WHERE conversation_id = $1 AND seq <= $2 ORDER BY seq LIMIT $3
), erased AS (
  DELETE FROM idempotency_entry
  WHERE key = ANY (ARRAY(SELECT unnest(ARRAY[key, $1::text || $4::text || seq]) FROM chosen)) AND seq + 0 <= $2
)
SELECT count(*) FROM chosen;

-- name: expire
-- A row without a seq is no turn: another implementation has left it.
WITH chosen AS (
  SELECT key, seq FROM idempotency_entry WHERE expires_at <= now() ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED
), removed AS (
  DELETE FROM idempotency_entry WHERE key = ANY (ARRAY(SELECT key FROM chosen WHERE seq IS NULL))
), expired AS (
  UPDATE idempotency_entry
  SET key = conversation_id || $2::text || seq, expires_at = 'infinity',
      size = CASE WHEN state = $3 THEN size - coalesce(octet_length(input), 0) - coalesce(octet_length(result), 0) ELSE size END,
      input_hash = CASE WHEN state = $3 THEN '' ELSE input_hash END,
      input = CASE WHEN state <> $3 THEN input END, result = CASE WHEN state <> $3 THEN result END
  WHERE key = ANY (ARRAY(SELECT key FROM chosen WHERE seq IS NOT NULL))
)
SELECT count(*) FROM chosen;

-- name: take_due
UPDATE idempotency_head SET due_at = now() + $1::interval WHERE conversation_id = ANY (ARRAY(
  SELECT conversation_id FROM idempotency_head WHERE due_at <= now() ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED))
RETURNING conversation_id;

-- name: overdue
SELECT now(), coalesce((SELECT due_at FROM idempotency_head WHERE due_at <= now() ORDER BY due_at LIMIT 1), now());

-- name: take_unchecked
UPDATE idempotency_head SET checked_at = now() WHERE conversation_id = ANY (ARRAY(
  SELECT conversation_id FROM idempotency_head WHERE checked_at <= now() - $1::interval
  ORDER BY checked_at LIMIT $2 FOR UPDATE SKIP LOCKED))
RETURNING conversation_id;

-- name: now
SELECT now();

-- name: unfinished_heads
-- The order favours the partial index over a scan of every head.
SELECT conversation_id, state FROM idempotency_head WHERE checked_at IS NOT NULL ORDER BY checked_at;
