CREATE TABLE IF NOT EXISTS conversation_signal (
  id              bigserial PRIMARY KEY,
  conversation_id text NOT NULL,
  kind            text NOT NULL,
  origin_node_id  text NOT NULL,
  payload         jsonb NOT NULL,
  created_at      timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX IF NOT EXISTS conversation_signal_fetch_idx ON conversation_signal (conversation_id, id);
CREATE INDEX IF NOT EXISTS conversation_signal_created_at_idx ON conversation_signal (created_at);
