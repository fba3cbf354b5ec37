ALTER TABLE conversation_inbox
  ADD COLUMN IF NOT EXISTS turn_id text COLLATE "C",
  ADD COLUMN IF NOT EXISTS seq     bigint;
CREATE UNIQUE INDEX IF NOT EXISTS conversation_inbox_turn_idx ON conversation_inbox (conversation_id COLLATE "C", turn_id);
CREATE INDEX IF NOT EXISTS conversation_inbox_order_idx ON conversation_inbox (conversation_id, priority, seq);

CREATE TABLE IF NOT EXISTS conversation_mailbox (
  conversation_id text COLLATE "C" PRIMARY KEY,
  revision        bigint NOT NULL,
  generation      bigint NOT NULL,
  agent_key       text COLLATE "C" NOT NULL,
  item_count      integer NOT NULL,
  fence           bigint NOT NULL,
  released        boolean NOT NULL,
  hidden_until    timestamptz,
  ready_at        timestamptz,
  expires_at      timestamptz
);
CREATE INDEX IF NOT EXISTS conversation_mailbox_ready_idx ON conversation_mailbox (agent_key, ready_at) WHERE ready_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS conversation_mailbox_expires_at_idx ON conversation_mailbox (expires_at) WHERE expires_at IS NOT NULL;
