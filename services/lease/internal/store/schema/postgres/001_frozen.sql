CREATE TABLE IF NOT EXISTS conversation_lock (
  conversation_id  text PRIMARY KEY,
  holder_id        text NOT NULL,
  fencing_token    bigint NOT NULL,
  acquired_at      timestamptz NOT NULL,
  lease_expires_at timestamptz NOT NULL
);
CREATE INDEX IF NOT EXISTS conversation_lock_lease_expires_at_idx ON conversation_lock (lease_expires_at);

-- Apart from the lock, so that tokens keep rising after its row is deleted.
CREATE TABLE IF NOT EXISTS conversation_lock_fence (
  conversation_id text PRIMARY KEY,
  next_token      bigint NOT NULL DEFAULT 1
);
