-- name: row
-- Other statements take these columns where they say {row}. Where there is no row, they are the zero values.
r.session_id IS NOT NULL, coalesce(r.revision, 0), coalesce(r.erased, false), coalesce(r.agent_ref, ''),
coalesce(r.compaction_failure_count, 0), coalesce(r.session_totals::text, ''), coalesce(r.budget_override::text, ''),
coalesce(r.updated_at, now()), coalesce(r.labels::text, ''), coalesce(r.protocol, ''),
coalesce(r.owner, ''), coalesce(r.active_at, r.updated_at, '0001-01-01Z'), coalesce(r.file_bytes, 0)

-- name: load
SELECT item.n, {row},
  CASE WHEN item.with_texts THEN system_prompt END, CASE WHEN item.with_texts THEN worker_state END,
  CASE WHEN item.with_texts THEN last_result END, coalesce(CASE WHEN revision = 0 THEN transcript END, ''), clock_timestamp()
FROM unnest($1::text[], $2::boolean[]) WITH ORDINALITY AS item (key, with_texts, n)
LEFT JOIN session_record AS r ON session_id = ANY (ARRAY[item.key]);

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
SELECT {row}, session_id FROM session_record AS r
WHERE NOT erased AND tenant = $3 AND session_id COLLATE "C" > $1
  AND ($4::text = '' OR agent_ref = $4) AND ($5::text = '' OR labels @> nullif($5, '')::jsonb)
ORDER BY session_id COLLATE "C" LIMIT $2;

-- name: list_of_owner
-- A tombstone has no owner. Leaving out NOT erased keeps the tenant's index out of the plan.
SELECT {row}, session_id FROM session_record AS r
WHERE owner <> '' AND tenant = $3 AND owner = $4 AND session_id COLLATE "C" > $1
ORDER BY session_id COLLATE "C" LIMIT $2;

-- name: list_recent
SELECT {row}, r.session_id
FROM (
  SELECT active_at, session_id FROM session_activity WHERE tenant = $3 AND owner = $4 AND (active_at, session_id) < ($5, $1)
  ORDER BY active_at DESC, session_id DESC LIMIT $2
) AS listed
JOIN session_record AS r ON r.session_id = ANY (ARRAY[listed.session_id COLLATE "default"])
ORDER BY listed.active_at DESC, listed.session_id DESC;

-- name: next_tenant
SELECT coalesce((SELECT tenant FROM session_activity WHERE tenant > $1 ORDER BY tenant LIMIT 1), '');

-- name: owner_file_bytes
SELECT coalesce(sum(file_bytes), 0)::bigint FROM session_record WHERE tenant = $1 AND owner = $2 AND file_bytes > 0;
