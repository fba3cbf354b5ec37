CREATE TABLE IF NOT EXISTS background_task (
  task_id            text PRIMARY KEY,
  subagent_name      text NOT NULL,
  description        text NOT NULL,
  state              text NOT NULL,
  start_time         timestamptz NOT NULL,
  end_time           timestamptz,
  output_offset      bigint NOT NULL DEFAULT 0,
  owner_type         text,
  owner_id           text,
  owner_display_name text,
  context_id         text,
  last_heartbeat     timestamptz
);
CREATE INDEX IF NOT EXISTS background_task_state_idx ON background_task (state);
CREATE INDEX IF NOT EXISTS background_task_context_idx ON background_task (context_id);
