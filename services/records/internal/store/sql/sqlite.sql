-- name: rows
-- This starts load and each list.
SELECT session_id, revision, erased, agent_ref, compaction_failure_count, session_totals, budget_override, updated_at, labels, protocol,
  owner, active_at, file_bytes
FROM session_record

-- name: load
WHERE session_id = ?;

-- name: create
INSERT INTO session_record (session_id, revision, session_totals, updated_at, protocol,
  erased, agent_ref, compaction_failure_count, budget_override, labels, tenant, owner, active_at, file_bytes)
VALUES (?1, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15) ON CONFLICT DO NOTHING;

-- name: update
UPDATE session_record SET (revision, session_totals, updated_at, protocol,
  erased, agent_ref, compaction_failure_count, budget_override, labels, tenant, owner, active_at, file_bytes)
  = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)
WHERE session_id = ?1 AND revision = ?2;

-- name: update_progress
-- SQLite rewrites the index entries of every column that is set, even to the value that it has.
UPDATE session_record SET (revision, session_totals, updated_at, protocol) = (?3, ?4, ?5, ?6) WHERE session_id = ?1 AND revision = ?2;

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

-- name: list_of_tenant
INDEXED BY session_record_tenant_idx WHERE NOT erased AND tenant = ?3 AND session_id > ?1 ORDER BY session_id LIMIT ?2;

-- name: list_of_agent
INDEXED BY session_record_agent_idx WHERE NOT erased AND tenant = ?3 AND agent_ref = ?4 AND session_id > ?1 ORDER BY session_id LIMIT ?2;

-- name: list_of_owner
INDEXED BY session_record_owner_idx WHERE owner <> '' AND tenant = ?3 AND owner = ?4 AND session_id > ?1 ORDER BY session_id LIMIT ?2;

-- name: recent_of_tenant
INDEXED BY session_record_recent_idx WHERE NOT erased AND tenant = ?3 AND (active_at, session_id) < (?4, ?1)
ORDER BY active_at DESC, session_id DESC LIMIT ?2;

-- name: recent_of_owner
INDEXED BY session_record_owner_recent_idx WHERE owner <> '' AND tenant = ?3 AND owner = ?5 AND (active_at, session_id) < (?4, ?1)
ORDER BY active_at DESC, session_id DESC LIMIT ?2;

-- name: next_tenant
SELECT coalesce((SELECT tenant FROM session_record WHERE NOT erased AND tenant > ? ORDER BY tenant LIMIT 1), '');

-- name: owner_file_bytes
SELECT coalesce(sum(file_bytes), 0) FROM session_record INDEXED BY session_record_files_idx WHERE tenant = ? AND owner = ? AND file_bytes > 0;

-- name: next_with_label
-- This and next_of_agent find the first key, from a given one, that meets one condition.
SELECT session_id FROM session_label
WHERE tenant = ? AND name = ? AND value = ? AND session_id >= ? ORDER BY session_id LIMIT 1;

-- name: next_of_agent
SELECT session_id FROM session_record INDEXED BY session_record_agent_idx
WHERE NOT erased AND tenant = ? AND agent_ref = ? AND session_id >= ? ORDER BY session_id LIMIT 1;
