-- PostgreSQL sets up every part of a statement, so each kind of save has a statement with only the parts that it needs.

-- name: create
WITH {created}, appended AS ({append}) SELECT n FROM saved;

-- name: create_with_values
WITH {created}, appended AS ({append}), put AS ({put}) SELECT n FROM saved;

-- name: update
WITH {updated}, appended AS ({append}) SELECT n FROM saved;

-- name: update_with_values
WITH {updated}, appended AS ({append}), put AS ({put}) SELECT n FROM saved;

-- name: rewrite
-- It serves a save that drops messages or removes values. One statement cannot both delete and
-- insert a key, so it overwrites the positions that are used again and deletes those beyond.
WITH {updated}, appended AS (
  {append}
  ON CONFLICT (session_id, seq) DO UPDATE
    SET byte_offset = excluded.byte_offset, turn_id = excluded.turn_id, created_at = excluded.created_at, body = excluded.body
), put AS (
  {put}
), dropped AS (
  DELETE FROM session_message USING saved
  WHERE session_id = ANY (ARRAY[saved.key]) AND seq > ($32::integer[])[saved.n] AND seq <= ($33::integer[])[saved.n]
), removed AS (
  DELETE FROM session_value WHERE ctid = ANY (ARRAY(
    SELECT found.ctid FROM saved JOIN unnest($34::bigint[], $35::text[], $36::text[]) AS gone (n, group_name, name) USING (n),
    LATERAL (SELECT ctid FROM session_value WHERE session_id = saved.key AND group_name = gone.group_name AND name = gone.name OFFSET 0) AS found))
)
SELECT n FROM saved;

-- name: update_with_value
-- This is for a step: one value, and only the columns that a step changes. A row with no active_at keeps its place.
WITH saved AS (
  UPDATE session_record AS r SET revision = item.revision, session_totals = nullif(item.totals, '')::jsonb,
    updated_at = item.updated_at, protocol = item.protocol, active_at = coalesce(r.active_at, r.updated_at)
  FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::text[], $5::timestamptz[], $6::text[],
    $7::text[], $8::text[], $9::bigint[], $10::timestamptz[], $11::bytea[])
  WITH ORDINALITY AS item (key, loaded, revision, totals, updated_at, protocol, group_name, name, position, expires_at, body, n)
  WHERE r.session_id = ANY (ARRAY[item.key]) AND r.revision = item.loaded
  RETURNING item.n, item.key, item.group_name, item.name, item.position, item.expires_at, item.body
), put AS (
  INSERT INTO session_value (session_id, group_name, name, position, expires_at, body)
  SELECT key, group_name, name, position, expires_at, coalesce(body, '') FROM saved
  {or_replace}
)
SELECT n FROM saved;

-- name: items
unnest($1::text[], $2::bigint[], $3::bigint[], $4::text[], $5::boolean[], $6::text[], $7::integer[], $8::text[],
  $9::text[], $10::timestamptz[], $11::text[], $12::text[], $13::text[], $14::timestamptz[], $15::bigint[],
  $16::bytea[], $17::bytea[], $18::bytea[], $19::text[])
WITH ORDINALITY AS item (key, loaded, revision, tenant, erased, agent, failures, totals,
  budget, updated_at, labels, protocol, owner, active_at, file_bytes,
  system_prompt, state, last_result, transcript, n)

-- name: created
-- Of two that create a record at once, the second waits for the first and then does nothing.
item AS (
  SELECT * FROM {items}
), created AS (
  INSERT INTO session_record (session_id, revision, tenant, erased, agent_ref, compaction_failure_count, session_totals,
    budget_override, updated_at, labels, protocol, owner, active_at, file_bytes, system_prompt, worker_state, last_result, transcript)
  SELECT key, revision, tenant, erased, nullif(agent, ''), failures, nullif(totals, '')::jsonb,
    nullif(budget, '')::jsonb, updated_at, nullif(labels, '')::jsonb, protocol, owner, active_at, file_bytes,
    system_prompt, state, last_result, nullif(transcript, '')
  FROM item
  ON CONFLICT (session_id) DO NOTHING
  RETURNING session_id AS key
), saved AS (
  SELECT n, key FROM item JOIN created USING (key)
)

-- name: updated
-- An UPDATE that has waited for the row's lock tests the revision again, so of two saves from one load only
-- the first applies. Other tables change only if the row was saved. A column set to itself keeps its TOAST data.
saved AS (
  UPDATE session_record AS r SET revision = item.revision, tenant = item.tenant, erased = item.erased,
    agent_ref = nullif(item.agent, ''), compaction_failure_count = item.failures, session_totals = nullif(item.totals, '')::jsonb,
    budget_override = nullif(item.budget, '')::jsonb, updated_at = item.updated_at, protocol = item.protocol,
    owner = item.owner, active_at = item.active_at, file_bytes = item.file_bytes,
    labels = CASE WHEN r.labels = nullif(item.labels, '')::jsonb THEN r.labels ELSE nullif(item.labels, '')::jsonb END,
    system_prompt = coalesce(item.system_prompt, r.system_prompt), worker_state = coalesce(item.state, r.worker_state),
    last_result = coalesce(item.last_result, r.last_result),
    transcript = CASE WHEN item.transcript IS NULL THEN r.transcript ELSE nullif(item.transcript, '') END
  FROM {items}
  WHERE r.session_id = ANY (ARRAY[item.key]) AND r.revision = item.loaded
  RETURNING item.n, item.key
)

-- name: append
INSERT INTO session_message (session_id, seq, byte_offset, turn_id, created_at, body)
SELECT key, seq, byte_offset, turn_id, created_at, body
FROM saved JOIN unnest($20::bigint[], $21::integer[], $22::bigint[], $23::text[], $24::timestamptz[], $25::bytea[])
  AS message (n, seq, byte_offset, turn_id, created_at, body) USING (n)

-- name: put
INSERT INTO session_value (session_id, group_name, name, position, expires_at, body)
SELECT key, group_name, name, position, expires_at, coalesce(body, '')
FROM saved JOIN unnest($26::bigint[], $27::text[], $28::text[], $29::bigint[], $30::timestamptz[], $31::bytea[])
  AS value (n, group_name, name, position, expires_at, body) USING (n)
{or_replace}

-- name: or_replace
ON CONFLICT (session_id, group_name, name) DO UPDATE SET position = excluded.position, expires_at = excluded.expires_at, body = excluded.body
