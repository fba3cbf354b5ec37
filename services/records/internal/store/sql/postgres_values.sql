-- name: load_with_value
-- Where there is no row or no value, it gives the zero values.
SELECT item.n, r.session_id IS NOT NULL, coalesce(revision, 0), coalesce(erased, false), coalesce(agent_ref, ''),
  coalesce(compaction_failure_count, 0), coalesce(session_totals::text, ''), coalesce(budget_override::text, ''),
  coalesce(updated_at, now()), coalesce(labels::text, ''), coalesce(protocol, ''),
  coalesce(CASE WHEN revision = 0 THEN transcript END, ''), clock_timestamp(), coalesce(v.position, 0), v.expires_at, v.body
FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS item (key, group_name, name, n)
LEFT JOIN session_record AS r ON r.session_id = ANY (ARRAY[item.key])
LEFT JOIN LATERAL (
  SELECT position, expires_at, body FROM session_value
  WHERE session_id = item.key AND group_name = item.group_name AND name = item.name OFFSET 0
) AS v ON true;

-- name: update_with_value
-- This is update for a step: one value, and only the columns that a step changes.
WITH saved AS (
  UPDATE session_record AS r SET revision = item.revision, session_totals = nullif(item.totals, '')::jsonb,
    updated_at = item.updated_at, protocol = item.protocol
  FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::text[], $5::timestamptz[], $6::text[],
    $7::text[], $8::text[], $9::bigint[], $10::timestamptz[], $11::bytea[])
  WITH ORDINALITY AS item (key, loaded, revision, totals, updated_at, protocol, group_name, name, position, expires_at, body, n)
  WHERE r.session_id = ANY (ARRAY[item.key]) AND r.revision = item.loaded
  RETURNING item.n, item.key, item.group_name, item.name, item.position, item.expires_at, item.body
), put AS (
  INSERT INTO session_value (session_id, group_name, name, position, expires_at, body)
  SELECT key, group_name, name, position, expires_at, coalesce(body, '') FROM saved
  ON CONFLICT (session_id, group_name, name) DO UPDATE
    SET position = excluded.position, expires_at = excluded.expires_at, body = excluded.body
)
SELECT n FROM saved;

-- name: create_with_values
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
), put AS (
  INSERT INTO session_value (session_id, group_name, name, position, expires_at, body)
  SELECT key, group_name, name, position, expires_at, coalesce(body, '')
  FROM saved JOIN unnest($23::bigint[], $24::text[], $25::text[], $26::bigint[], $27::timestamptz[], $28::bytea[])
    AS value (n, group_name, name, position, expires_at, body) USING (n)
  ON CONFLICT (session_id, group_name, name) DO UPDATE
    SET position = excluded.position, expires_at = excluded.expires_at, body = excluded.body
)
SELECT n FROM saved;

-- name: rewrite_with_values
-- It serves every other save that has values, whether or not it drops messages.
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
), put AS (
  INSERT INTO session_value (session_id, group_name, name, position, expires_at, body)
  SELECT key, group_name, name, position, expires_at, coalesce(body, '')
  FROM saved JOIN unnest($25::bigint[], $26::text[], $27::text[], $28::bigint[], $29::timestamptz[], $30::bytea[])
    AS value (n, group_name, name, position, expires_at, body) USING (n)
  ON CONFLICT (session_id, group_name, name) DO UPDATE
    SET position = excluded.position, expires_at = excluded.expires_at, body = excluded.body
)
SELECT n FROM saved;

-- name: values
-- octet_length reads no body. lead looks past the limit, which is applied after it.
SELECT item.n, name, position, expires_at, body, followed
FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[], $5::bigint[]) WITH ORDINALITY AS item (key, group_name, after, count, max_bytes, n),
LATERAL (
  SELECT name, position, expires_at, body, lead(true, 1, false) OVER earlier AS followed,
    sum(octet_length(body)) OVER earlier - octet_length(body) AS start
  FROM session_value
  WHERE session_id = item.key AND group_name = item.group_name AND position > item.after AND position > 0
  WINDOW earlier AS (ORDER BY position ROWS UNBOUNDED PRECEDING)
  ORDER BY position LIMIT item.count
) AS value
WHERE start < item.max_bytes;

-- name: next_group
SELECT coalesce((SELECT group_name FROM session_value WHERE session_id = $1 AND group_name > $2 ORDER BY group_name LIMIT 1), '');

-- name: erase_values
-- It counts the rows chosen, not those deleted, which a concurrent erase would make fewer.
-- The second test of the position spares a value that has been replaced meanwhile.
WITH chosen AS (
  SELECT ctid FROM session_value WHERE session_id = $1 AND position <= $2 LIMIT $3
), erased AS (
  DELETE FROM session_value WHERE ctid = ANY (ARRAY(SELECT ctid FROM chosen)) AND position <= $2
)
SELECT count(*) FROM chosen;

-- name: remove_expired
WITH due AS (
  SELECT session_id, group_name FROM session_value WHERE expires_at <= now() ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED
), removed AS (
  DELETE FROM session_value WHERE ctid = ANY (ARRAY(
    SELECT member.ctid FROM due, LATERAL (
      SELECT ctid FROM session_value WHERE session_id = due.session_id AND group_name = due.group_name OFFSET 0
    ) AS member))
)
SELECT count(DISTINCT (session_id, group_name)) FROM due;
