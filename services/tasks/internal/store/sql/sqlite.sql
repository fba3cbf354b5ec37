-- name: put
REPLACE INTO background_task (task_id, tenant, session_id, generation, execution_id, context_id, owner_type, owner_id,
  output_offset, start_time, revision, state, end_time, last_heartbeat, subagent_name, description, owner_display_name, lost_input, notice_due)
SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?19, ?20
WHERE NOT (?18 AND EXISTS (SELECT 1 FROM background_task WHERE task_id = ?1));

-- name: load
SELECT task_id, tenant, session_id, generation, execution_id, context_id, owner_type, owner_id,
  output_offset, start_time, revision, state, end_time, last_heartbeat, subagent_name, description, owner_display_name, lost_input, notice_due
FROM background_task WHERE task_id = ?;

-- name: save_progress
UPDATE background_task SET revision = ?3, state = ?4, end_time = ?5, last_heartbeat = ?6, notice_due = ?7 WHERE task_id = ?1 AND revision = ?2;

-- name: list_of_session
-- The index of each listing gives the keys in order, so rows are read only as they are asked for.
SELECT task_id, tenant, session_id, generation, execution_id, context_id, owner_type, owner_id,
  output_offset, start_time, revision, state, end_time, last_heartbeat, subagent_name, description, owner_display_name, lost_input, notice_due
FROM background_task INDEXED BY background_task_session_idx
WHERE tenant = ?1 AND task_id > ?2 AND session_id = ?3 AND (?4 = '' OR context_id = ?4)
  AND (?5 = '' OR state = ?5) AND ((?6 = '' AND ?7 = '') OR (owner_type = ?6 AND owner_id = ?7))
ORDER BY task_id;

-- name: list_of_context
SELECT task_id, tenant, session_id, generation, execution_id, context_id, owner_type, owner_id,
  output_offset, start_time, revision, state, end_time, last_heartbeat, subagent_name, description, owner_display_name, lost_input, notice_due
FROM background_task INDEXED BY background_task_tenant_context_idx
WHERE tenant = ?1 AND task_id > ?2 AND context_id = ?4
  AND (?5 = '' OR state = ?5) AND ((?6 = '' AND ?7 = '') OR (owner_type = ?6 AND owner_id = ?7))
ORDER BY task_id;

-- name: list_of_tenant
SELECT task_id, tenant, session_id, generation, execution_id, context_id, owner_type, owner_id,
  output_offset, start_time, revision, state, end_time, last_heartbeat, subagent_name, description, owner_display_name, lost_input, notice_due
FROM background_task INDEXED BY background_task_tenant_idx
WHERE tenant = ?1 AND task_id > ?2
  AND (?5 = '' OR state = ?5) AND ((?6 = '' AND ?7 = '') OR (owner_type = ?6 AND owner_id = ?7))
ORDER BY task_id;

-- name: remove
DELETE FROM background_task WHERE task_id = ?;

-- name: erase
DELETE FROM background_task WHERE tenant = ? AND session_id = ? AND generation <= ?;

-- name: silent
-- The states are the predicate of the index.
SELECT task_id FROM background_task INDEXED BY background_task_heartbeat_idx
WHERE state IN ('PENDING', 'RUNNING') AND last_heartbeat <= ? ORDER BY last_heartbeat LIMIT ?;

-- name: due_notices
SELECT task_id FROM background_task INDEXED BY background_task_notice_idx WHERE notice_due <= ? ORDER BY notice_due LIMIT ?;
