CREATE TABLE conversation_lock (
  conversation_id  TEXT PRIMARY KEY,
  holder_id        TEXT,
  fencing_token    INTEGER NOT NULL,
  lease_expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX conversation_lock_holder_idx ON conversation_lock (holder_id) WHERE holder_id IS NOT NULL;
CREATE INDEX conversation_lock_lease_expires_at_idx ON conversation_lock (lease_expires_at) WHERE holder_id IS NOT NULL;
