CREATE TABLE conversation_inbox (
  conversation_id TEXT NOT NULL,
  turn_id         TEXT NOT NULL,
  priority        INTEGER NOT NULL,
  seq             INTEGER NOT NULL,
  PRIMARY KEY (conversation_id, turn_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX conversation_inbox_order_idx ON conversation_inbox (conversation_id, priority, seq);

CREATE TABLE conversation_mailbox (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  generation      INTEGER NOT NULL,
  agent_key       TEXT NOT NULL,
  item_count      INTEGER NOT NULL,
  fence           INTEGER NOT NULL,
  released        INTEGER NOT NULL,
  hidden_until    INTEGER,
  ready_at        INTEGER,
  expires_at      INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX conversation_mailbox_ready_idx ON conversation_mailbox (agent_key, ready_at) WHERE ready_at IS NOT NULL;
CREATE INDEX conversation_mailbox_expires_at_idx ON conversation_mailbox (expires_at) WHERE expires_at IS NOT NULL;
