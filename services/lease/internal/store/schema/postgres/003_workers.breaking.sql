-- A lease that names a worker has the expiry 'infinity'.
ALTER TABLE conversation_lock
  ADD COLUMN IF NOT EXISTS worker_key   text COLLATE "C",
  ADD COLUMN IF NOT EXISTS hidden_until timestamptz;
CREATE INDEX IF NOT EXISTS conversation_lock_worker_idx ON conversation_lock (worker_key, conversation_id COLLATE "C")
  WHERE worker_key IS NOT NULL;

-- No index on the expiry, and room in each page, so that an extension is a heap-only update.
CREATE TABLE IF NOT EXISTS worker_lease (
  worker_key   text COLLATE "C" PRIMARY KEY,
  expires_at   timestamptz NOT NULL,
  expired      boolean NOT NULL DEFAULT false,
  hidden_until timestamptz,
  -- These are null for a worker that was never opened.
  tenant       text,
  report       bytea,
  opened_at    timestamptz,
  reported_at  timestamptz
) WITH (fillfactor = 50);
CREATE INDEX IF NOT EXISTS worker_lease_tenant_idx ON worker_lease (tenant);
