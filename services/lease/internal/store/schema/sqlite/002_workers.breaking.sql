-- A lease that names a worker has the greatest integer as its expiry.
ALTER TABLE conversation_lock ADD COLUMN worker_key TEXT;
ALTER TABLE conversation_lock ADD COLUMN hidden_until INTEGER;
CREATE INDEX conversation_lock_worker_idx ON conversation_lock (worker_key, conversation_id) WHERE worker_key IS NOT NULL;

CREATE TABLE worker_lease (
  worker_key   TEXT PRIMARY KEY,
  expires_at   INTEGER NOT NULL,
  expired      INTEGER NOT NULL DEFAULT 0,
  hidden_until INTEGER,
  -- These are null for a worker that was never opened.
  tenant       TEXT,
  report       BLOB,
  opened_at    INTEGER,
  reported_at  INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX worker_lease_expires_at_idx ON worker_lease (expires_at);
CREATE INDEX worker_lease_tenant_idx ON worker_lease (tenant);
