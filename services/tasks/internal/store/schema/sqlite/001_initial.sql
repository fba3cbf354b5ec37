-- The long texts come last, so that filters need not read past them.
CREATE TABLE background_task (
  task_id            TEXT NOT NULL PRIMARY KEY,
  tenant             TEXT NOT NULL,
  session_id         TEXT NOT NULL,
  generation         INTEGER NOT NULL,
  execution_id       TEXT NOT NULL,
  context_id         TEXT NOT NULL,
  owner_type         TEXT NOT NULL,
  owner_id           TEXT NOT NULL,
  output_offset      INTEGER NOT NULL,
  start_time         INTEGER NOT NULL,
  revision           INTEGER NOT NULL,
  state              TEXT NOT NULL,
  end_time           INTEGER,
  last_heartbeat     INTEGER,
  owner_display_name TEXT NOT NULL,
  subagent_name      TEXT NOT NULL,
  description        TEXT NOT NULL
) STRICT;
CREATE INDEX background_task_tenant_idx ON background_task (tenant, task_id);
CREATE INDEX background_task_session_idx ON background_task (tenant, session_id, task_id);
CREATE INDEX background_task_tenant_context_idx ON background_task (tenant, context_id, task_id);
CREATE INDEX background_task_heartbeat_idx ON background_task (last_heartbeat) WHERE state IN ('PENDING', 'RUNNING');
