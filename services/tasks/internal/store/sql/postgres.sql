-- name: now
SELECT now();

-- name: put
INSERT INTO background_task (task_id, tenant, session_id, generation, execution_id, context_id, owner_type, owner_id,
  output_offset, start_time, revision, state, end_time, last_heartbeat,
  subagent_name, subagent_name_exact, description, description_exact, owner_display_name, owner_display_name_exact, lost_input, notice_due)
VALUES ($1, $2, nullif($3, ''), $4, nullif($5, ''), nullif($6, ''), nullif($7, ''), $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20,
  nullif($22, ''::bytea), $23)
ON CONFLICT (task_id) DO UPDATE SET tenant = $2, session_id = excluded.session_id, generation = $4,
  execution_id = excluded.execution_id, context_id = excluded.context_id, owner_type = excluded.owner_type, owner_id = $8,
  output_offset = $9, start_time = $10, revision = $11, state = $12, end_time = $13, last_heartbeat = $14,
  subagent_name = $15, subagent_name_exact = $16, description = $17, description_exact = $18,
  owner_display_name = $19, owner_display_name_exact = $20, lost_input = excluded.lost_input, notice_due = $23
WHERE NOT $21
RETURNING 1;

-- name: load
SELECT task_id, tenant, coalesce(session_id, ''), generation, coalesce(execution_id, ''), coalesce(context_id, ''),
  coalesce(owner_type, ''), coalesce(owner_id, ''), output_offset, start_time, revision, state, end_time, last_heartbeat,
  coalesce(subagent_name_exact, convert_to(subagent_name, 'UTF8')), coalesce(description_exact, convert_to(description, 'UTF8')),
  coalesce(owner_display_name_exact, convert_to(owner_display_name, 'UTF8')), lost_input, notice_due, clock_timestamp()
FROM background_task WHERE task_id = $1;

-- name: save_progress
UPDATE background_task SET revision = $3, state = $4, end_time = $5, last_heartbeat = $6, notice_due = $7
WHERE task_id = $1 AND revision = $2
RETURNING 1;

-- name: list
-- It is planned for its arguments, which removes the conditions that do not apply.
-- The sum is of Task.size. octet_length reads only a long value's header, so text past the page's end is never fetched.
SELECT task_id, tenant, coalesce(session_id, ''), generation, coalesce(execution_id, ''), coalesce(context_id, ''),
  coalesce(owner_type, ''), coalesce(owner_id, ''), output_offset, start_time, revision, state, end_time, last_heartbeat,
  coalesce(subagent_name_exact, convert_to(subagent_name, 'UTF8')), coalesce(description_exact, convert_to(description, 'UTF8')),
  coalesce(owner_display_name_exact, convert_to(owner_display_name, 'UTF8')), lost_input, notice_due, followed
FROM (
  SELECT *, lead(true, 1, false) OVER earlier AS followed,
    coalesce(sum(octet_length(concat(task_id, session_id, execution_id, context_id, owner_id))
      + coalesce(octet_length(subagent_name_exact), octet_length(subagent_name))
      + coalesce(octet_length(description_exact), octet_length(description)) + coalesce(octet_length(lost_input), 0)
      + coalesce(octet_length(owner_display_name_exact), octet_length(owner_display_name), 0)) OVER earlier, 0) AS bytes_before
  FROM background_task
  WHERE tenant = $1 AND task_id COLLATE "C" > $2
    AND ($3::text = '' OR session_id = $3) AND ($4::text = '' OR context_id = $4) AND ($5::text = '' OR state = $5)
    AND (($6::text = '' AND $7::text = '') OR (coalesce(owner_type, '') = $6 AND owner_id = $7))
  WINDOW earlier AS (ORDER BY task_id COLLATE "C" ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
  ORDER BY task_id COLLATE "C" LIMIT $8
) AS page
WHERE bytes_before < $9 ORDER BY task_id COLLATE "C";

-- name: remove
DELETE FROM background_task WHERE task_id = $1;

-- name: erase
DELETE FROM background_task WHERE tenant = $1 AND session_id = $2 AND generation <= $3;

-- name: silent
-- The states are the predicate of the heartbeat index.
SELECT task_id FROM background_task
WHERE state IN ('PENDING', 'RUNNING') AND last_heartbeat <= now() - $1::interval ORDER BY last_heartbeat LIMIT $2;

-- name: due_notices
SELECT task_id FROM background_task WHERE notice_due <= now() ORDER BY notice_due LIMIT $1;
