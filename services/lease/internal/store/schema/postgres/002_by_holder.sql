CREATE INDEX IF NOT EXISTS conversation_lock_holder_idx ON conversation_lock (holder_id);
