CREATE TABLE IF NOT EXISTS conversation_inbox (
  id              bigserial PRIMARY KEY,
  conversation_id text NOT NULL,
  agent_ref       text NOT NULL,
  priority        smallint NOT NULL,
  payload         jsonb NOT NULL,
  delivered_at    timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX IF NOT EXISTS conversation_inbox_drain_idx ON conversation_inbox (conversation_id, priority, id);
