-- A row that sets none of these is a task of the default tenant, with no session.
-- An _exact column is set only if the text holds a NUL, which its namesake shows as U+FFFD.
ALTER TABLE background_task
  ADD COLUMN IF NOT EXISTS tenant                   text COLLATE "C" NOT NULL DEFAULT '',
  ADD COLUMN IF NOT EXISTS session_id               text COLLATE "C",
  ADD COLUMN IF NOT EXISTS generation               bigint NOT NULL DEFAULT 0,
  ADD COLUMN IF NOT EXISTS execution_id             text,
  ADD COLUMN IF NOT EXISTS revision                 bigint NOT NULL DEFAULT 0,
  ADD COLUMN IF NOT EXISTS subagent_name_exact      bytea,
  ADD COLUMN IF NOT EXISTS description_exact        bytea,
  ADD COLUMN IF NOT EXISTS owner_display_name_exact bytea;

CREATE INDEX IF NOT EXISTS background_task_tenant_idx ON background_task (tenant, task_id COLLATE "C");
CREATE INDEX IF NOT EXISTS background_task_session_idx ON background_task (tenant, session_id, task_id COLLATE "C")
  WHERE session_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS background_task_tenant_context_idx ON background_task (tenant, context_id, task_id COLLATE "C")
  WHERE context_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS background_task_heartbeat_idx ON background_task (last_heartbeat)
  WHERE state IN ('PENDING', 'RUNNING');
