-- name: load
SELECT session_id, revision, erased, agent_ref, compaction_failure_count, session_totals, budget_override, updated_at, labels, protocol
FROM session_record WHERE session_id = ?;

-- name: create
INSERT INTO session_record (session_id, revision, erased, agent_ref, compaction_failure_count, session_totals,
  budget_override, updated_at, labels, protocol, tenant)
VALUES (?1, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) ON CONFLICT DO NOTHING;

-- name: update
UPDATE session_record SET (revision, erased, agent_ref, compaction_failure_count, session_totals,
  budget_override, updated_at, labels, protocol, tenant) = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
WHERE session_id = ?1 AND revision = ?2;

-- name: texts
SELECT name, body FROM session_text WHERE session_id = ?;

-- name: put_text
REPLACE INTO session_text (session_id, name, body) VALUES (?, ?, ?);

-- name: remove_text
DELETE FROM session_text WHERE session_id = ? AND name = ?;

-- name: append_message
INSERT INTO session_message (session_id, seq, byte_offset, turn_id, created_at, body) VALUES (?, ?, ?, ?, ?, ?);

-- name: drop_messages
DELETE FROM session_message WHERE session_id = ? AND seq > ?;

-- name: messages
SELECT seq, byte_offset, turn_id, created_at, body FROM session_message
WHERE session_id = ?1 AND seq BETWEEN ?2 AND ?3
  AND byte_offset < (SELECT byte_offset FROM session_message WHERE session_id = ?1 AND seq = ?2) + ?4
ORDER BY seq;

-- name: offset
SELECT byte_offset FROM session_message WHERE session_id = ? AND seq = ?;

-- name: list_all_tenants
SELECT session_id, revision, erased, agent_ref, compaction_failure_count, session_totals, budget_override, updated_at, labels, protocol
FROM session_record WHERE NOT erased AND session_id > ?1 ORDER BY session_id LIMIT ?2;

-- name: list_of_tenant
SELECT session_id, revision, erased, agent_ref, compaction_failure_count, session_totals, budget_override, updated_at, labels, protocol
FROM session_record WHERE NOT erased AND tenant = ?3 AND session_id > ?1 ORDER BY session_id LIMIT ?2;

-- name: list_of_agent
SELECT session_id, revision, erased, agent_ref, compaction_failure_count, session_totals, budget_override, updated_at, labels, protocol
FROM session_record WHERE NOT erased AND tenant = ?3 AND agent_ref = ?4 AND session_id > ?1 ORDER BY session_id LIMIT ?2;

-- name: next_with_label
-- This and next_of_agent find the first key, from a given one, that meets one condition.
SELECT session_id FROM session_label
WHERE tenant = ? AND name = ? AND value = ? AND session_id >= ? ORDER BY session_id LIMIT 1;

-- name: next_of_agent
SELECT session_id FROM session_record INDEXED BY session_record_agent_idx
WHERE NOT erased AND tenant = ? AND agent_ref = ? AND session_id >= ? ORDER BY session_id LIMIT 1;
