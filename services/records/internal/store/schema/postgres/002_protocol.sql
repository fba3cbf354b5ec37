-- The defaults describe a row that another implementation wrote.
-- Users' text is bytea, because text refuses NUL and jsonb rewrites what it is given.
ALTER TABLE session_record
  ADD COLUMN IF NOT EXISTS revision      bigint NOT NULL DEFAULT 0,
  ADD COLUMN IF NOT EXISTS tenant        text NOT NULL DEFAULT '',
  ADD COLUMN IF NOT EXISTS erased        boolean NOT NULL DEFAULT false,
  ADD COLUMN IF NOT EXISTS labels        jsonb,
  ADD COLUMN IF NOT EXISTS protocol      text,
  ADD COLUMN IF NOT EXISTS system_prompt bytea,
  ADD COLUMN IF NOT EXISTS worker_state  bytea,
  ADD COLUMN IF NOT EXISTS last_result   bytea;

-- No index covers a column that a turn changes, so a turn's update can stay on its page.
CREATE INDEX IF NOT EXISTS session_record_tenant_idx ON session_record (tenant, session_id COLLATE "C") WHERE NOT erased;
CREATE INDEX IF NOT EXISTS session_record_agent_idx ON session_record (tenant, agent_ref, session_id COLLATE "C") WHERE NOT erased;
CREATE INDEX IF NOT EXISTS session_record_labels_idx ON session_record USING gin (labels jsonb_path_ops) WHERE labels IS NOT NULL;

CREATE TABLE IF NOT EXISTS session_message (
  session_id  text COLLATE "C" NOT NULL,
  seq         integer NOT NULL,
  byte_offset bigint NOT NULL,
  turn_id     text NOT NULL,
  created_at  timestamptz NOT NULL,
  body        bytea NOT NULL,
  PRIMARY KEY (session_id, seq)
);
