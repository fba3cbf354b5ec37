-- name: load
-- Where there is no row, it gives the zero values.
SELECT item.n, session_id IS NOT NULL, coalesce(revision, 0), coalesce(erased, false), coalesce(agent_ref, ''),
  coalesce(compaction_failure_count, 0), coalesce(session_totals::text, ''), coalesce(budget_override::text, ''),
  coalesce(updated_at, now()), coalesce(labels::text, ''), coalesce(protocol, ''),
  CASE WHEN item.with_texts THEN system_prompt END, CASE WHEN item.with_texts THEN worker_state END,
  CASE WHEN item.with_texts THEN last_result END, coalesce(CASE WHEN revision = 0 THEN transcript END, ''), clock_timestamp()
FROM unnest($1::text[], $2::boolean[]) WITH ORDINALITY AS item (key, with_texts, n)
LEFT JOIN session_record ON session_id = ANY (ARRAY[item.key]);

-- name: create
-- Of two that create a record at once, the second waits for the first and then does nothing.
WITH item AS (
  SELECT * FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::text[], $5::boolean[], $6::text[], $7::integer[], $8::text[],
    $9::text[], $10::timestamptz[], $11::text[], $12::text[], $13::bytea[], $14::bytea[], $15::bytea[], $16::text[])
  WITH ORDINALITY AS item (key, loaded, revision, tenant, erased, agent, failures, totals,
    budget, updated_at, labels, protocol, system_prompt, state, last_result, transcript, n)
), created AS (
  INSERT INTO session_record (session_id, revision, tenant, erased, agent_ref, compaction_failure_count, session_totals,
    budget_override, updated_at, labels, protocol, system_prompt, worker_state, last_result, transcript)
  SELECT key, revision, tenant, erased, nullif(agent, ''), failures, nullif(totals, '')::jsonb,
    nullif(budget, '')::jsonb, updated_at, nullif(labels, '')::jsonb, protocol, system_prompt, state, last_result, nullif(transcript, '')
  FROM item
  ON CONFLICT (session_id) DO NOTHING
  RETURNING session_id AS key
), saved AS (
  SELECT n, key FROM item JOIN created USING (key)
), appended AS (
  INSERT INTO session_message (session_id, seq, byte_offset, turn_id, created_at, body)
  SELECT key, seq, byte_offset, turn_id, created_at, body
  FROM saved JOIN unnest($17::bigint[], $18::integer[], $19::bigint[], $20::text[], $21::timestamptz[], $22::bytea[])
    AS message (n, seq, byte_offset, turn_id, created_at, body) USING (n)
)
SELECT n FROM saved;

-- name: update
-- An UPDATE that has waited for the row's lock tests the revision again, so of two saves from one load only
-- the first applies. Messages change only if the row was saved. A column set to itself keeps its TOAST data.
WITH saved AS (
  UPDATE session_record AS r SET revision = item.revision, tenant = item.tenant, erased = item.erased,
    agent_ref = nullif(item.agent, ''), compaction_failure_count = item.failures, session_totals = nullif(item.totals, '')::jsonb,
    budget_override = nullif(item.budget, '')::jsonb, updated_at = item.updated_at, protocol = item.protocol,
    labels = CASE WHEN r.labels = nullif(item.labels, '')::jsonb THEN r.labels ELSE nullif(item.labels, '')::jsonb END,
    system_prompt = coalesce(item.system_prompt, r.system_prompt), worker_state = coalesce(item.state, r.worker_state),
    last_result = coalesce(item.last_result, r.last_result),
    transcript = CASE WHEN item.transcript IS NULL THEN r.transcript ELSE nullif(item.transcript, '') END
  FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::text[], $5::boolean[], $6::text[], $7::integer[], $8::text[],
    $9::text[], $10::timestamptz[], $11::text[], $12::text[], $13::bytea[], $14::bytea[], $15::bytea[], $16::text[])
  WITH ORDINALITY AS item (key, loaded, revision, tenant, erased, agent, failures, totals,
    budget, updated_at, labels, protocol, system_prompt, state, last_result, transcript, n)
  WHERE r.session_id = ANY (ARRAY[item.key]) AND r.revision = item.loaded
  RETURNING item.n, item.key
), appended AS (
  INSERT INTO session_message (session_id, seq, byte_offset, turn_id, created_at, body)
  SELECT key, seq, byte_offset, turn_id, created_at, body
  FROM saved JOIN unnest($17::bigint[], $18::integer[], $19::bigint[], $20::text[], $21::timestamptz[], $22::bytea[])
    AS message (n, seq, byte_offset, turn_id, created_at, body) USING (n)
)
SELECT n FROM saved;

-- name: rewrite
-- This is update for a save that drops messages. PostgreSQL sets up every part of a statement, so a turn's save is spared these.
-- One statement cannot both delete and insert a key, so it overwrites the positions that are used again and deletes those beyond.
WITH saved AS (
  UPDATE session_record AS r SET revision = item.revision, tenant = item.tenant, erased = item.erased,
    agent_ref = nullif(item.agent, ''), compaction_failure_count = item.failures, session_totals = nullif(item.totals, '')::jsonb,
    budget_override = nullif(item.budget, '')::jsonb, updated_at = item.updated_at, protocol = item.protocol,
    labels = CASE WHEN r.labels = nullif(item.labels, '')::jsonb THEN r.labels ELSE nullif(item.labels, '')::jsonb END,
    system_prompt = coalesce(item.system_prompt, r.system_prompt), worker_state = coalesce(item.state, r.worker_state),
    last_result = coalesce(item.last_result, r.last_result),
    transcript = CASE WHEN item.transcript IS NULL THEN r.transcript ELSE nullif(item.transcript, '') END
  FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::text[], $5::boolean[], $6::text[], $7::integer[], $8::text[],
    $9::text[], $10::timestamptz[], $11::text[], $12::text[], $13::bytea[], $14::bytea[], $15::bytea[], $16::text[],
    $23::integer[], $24::integer[])
  WITH ORDINALITY AS item (key, loaded, revision, tenant, erased, agent, failures, totals,
    budget, updated_at, labels, protocol, system_prompt, state, last_result, transcript, new_count, old_count, n)
  WHERE r.session_id = ANY (ARRAY[item.key]) AND r.revision = item.loaded
  RETURNING item.n, item.key, item.new_count, item.old_count
), appended AS (
  INSERT INTO session_message (session_id, seq, byte_offset, turn_id, created_at, body)
  SELECT key, seq, byte_offset, turn_id, created_at, body
  FROM saved JOIN unnest($17::bigint[], $18::integer[], $19::bigint[], $20::text[], $21::timestamptz[], $22::bytea[])
    AS message (n, seq, byte_offset, turn_id, created_at, body) USING (n)
  ON CONFLICT (session_id, seq) DO UPDATE
    SET byte_offset = excluded.byte_offset, turn_id = excluded.turn_id, created_at = excluded.created_at, body = excluded.body
), dropped AS (
  DELETE FROM session_message USING saved
  WHERE session_id = ANY (ARRAY[saved.key]) AND seq > saved.new_count AND seq <= saved.old_count
)
SELECT n FROM saved;

-- name: messages
SELECT item.n, message.*
FROM unnest($1::text[], $2::integer[], $3::integer[], $4::bigint[]) WITH ORDINALITY AS item (key, from_seq, to_seq, max_bytes, n),
LATERAL (
  SELECT seq, byte_offset, turn_id, created_at, body FROM session_message
  WHERE session_id = item.key AND seq BETWEEN item.from_seq AND item.to_seq
    AND byte_offset < (SELECT byte_offset + item.max_bytes FROM session_message WHERE session_id = item.key AND seq = item.from_seq)
  ORDER BY seq OFFSET 0
) AS message;

-- name: offset
SELECT byte_offset FROM session_message WHERE session_id = $1 AND seq = $2;

-- name: list
-- It is planned for its arguments, which removes the conditions that do not apply.
SELECT true, revision, erased, coalesce(agent_ref, ''), compaction_failure_count, coalesce(session_totals::text, ''),
  coalesce(budget_override::text, ''), updated_at, coalesce(labels::text, ''), coalesce(protocol, ''), session_id
FROM session_record
WHERE NOT erased AND tenant = $3 AND session_id COLLATE "C" > $1
  AND ($4::text = '' OR agent_ref = $4) AND ($5::text = '' OR labels @> nullif($5, '')::jsonb)
ORDER BY session_id COLLATE "C" LIMIT $2;

-- name: list_all_tenants
SELECT true, revision, erased, coalesce(agent_ref, ''), compaction_failure_count, coalesce(session_totals::text, ''),
  coalesce(budget_override::text, ''), updated_at, coalesce(labels::text, ''), coalesce(protocol, ''), session_id
FROM session_record
WHERE NOT erased AND session_id > $1
ORDER BY session_id LIMIT $2;
