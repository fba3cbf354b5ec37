-- A session's row outlives its lease, with no holder, so that its token doubles as the counter.

-- name: acquire
INSERT INTO conversation_lock (conversation_id, holder_id, fencing_token, worker_key, lease_expires_at) VALUES (?1, ?2, 1, nullif(?3, ''), ?4)
ON CONFLICT DO UPDATE
  SET holder_id = ?2, fencing_token = fencing_token + 1, worker_key = excluded.worker_key, lease_expires_at = ?4, hidden_until = NULL
  WHERE holder_id IS NULL OR lease_expires_at <= ?5 OR (holder_id, fencing_token, worker_key) = (?6, ?7, ?8);

-- name: find
SELECT holder_id, fencing_token, coalesce(held.worker_key, ''), coalesce(expired, 0),
  iif(held.worker_key IS NULL, lease_expires_at, coalesce(expires_at, ?2))
FROM conversation_lock AS held LEFT JOIN worker_lease USING (worker_key)
WHERE conversation_id = ?1 AND holder_id IS NOT NULL;

-- name: sessions_of
SELECT conversation_id FROM conversation_lock INDEXED BY conversation_lock_holder_idx WHERE holder_id = ?1;

-- name: extend
UPDATE conversation_lock SET lease_expires_at = ?3
WHERE conversation_id = ?1 AND holder_id = ?2 AND worker_key IS NULL AND lease_expires_at > ?4;

-- name: release
UPDATE conversation_lock SET holder_id = NULL, worker_key = NULL WHERE conversation_id = ?1 AND holder_id = ?2;

-- name: remove
UPDATE conversation_lock SET holder_id = NULL, worker_key = NULL
WHERE conversation_id = ?1 AND holder_id = ?2 AND fencing_token = ?3 AND coalesce(worker_key, '') = ?4
  AND (?4 <> '' OR lease_expires_at <= ?5);

-- name: open_worker
INSERT INTO worker_lease (worker_key, expires_at, opened_at, reported_at, report, tenant) VALUES (?1, ?2, ?3, ?3, ?4, ?5) ON CONFLICT DO NOTHING;

-- name: extend_worker
UPDATE worker_lease SET expires_at = ?2, reported_at = ?3, report = ?4 WHERE worker_key = ?1 AND NOT expired AND expires_at > ?3;

-- name: list_workers
SELECT report, opened_at, reported_at FROM worker_lease INDEXED BY worker_lease_tenant_idx WHERE tenant = ?1 AND NOT expired AND expires_at > ?2;

-- name: mark_worker
UPDATE worker_lease SET expired = 1 WHERE worker_key = ?1 AND NOT expired AND expires_at <= ?2;

-- name: expire_worker
INSERT INTO worker_lease (worker_key, expires_at, expired) VALUES (?1, ?2, 1)
ON CONFLICT DO UPDATE SET expired = 1 WHERE expired OR expires_at <= ?2;

-- name: remove_worker
DELETE FROM worker_lease WHERE worker_key = ?1;

-- name: list_held
SELECT conversation_id, holder_id, fencing_token, worker_key FROM conversation_lock INDEXED BY conversation_lock_worker_idx
WHERE worker_key = ?1 AND conversation_id > ?2 ORDER BY conversation_id LIMIT ?3;

-- name: missing_workers
-- Each step of the recursion jumps over all of one worker's leases.
WITH RECURSIVE named (key) AS (
  SELECT ''
  UNION ALL
  SELECT (SELECT worker_key FROM conversation_lock INDEXED BY conversation_lock_worker_idx WHERE worker_key > key ORDER BY worker_key LIMIT 1)
  FROM named WHERE key IS NOT NULL
)
SELECT key FROM named WHERE key <> '' AND NOT EXISTS (SELECT 1 FROM worker_lease WHERE worker_key = key) LIMIT ?1;

-- name: any_expired
SELECT EXISTS (SELECT 1 FROM worker_lease INDEXED BY worker_lease_expires_at_idx WHERE expires_at <= ?1 AND coalesce(hidden_until, 0) <= ?1)
  OR EXISTS (
    SELECT 1 FROM conversation_lock INDEXED BY conversation_lock_lease_expires_at_idx
    WHERE holder_id IS NOT NULL AND lease_expires_at <= ?1 AND coalesce(hidden_until, 0) <= ?1);

-- name: take_workers
UPDATE worker_lease SET expired = 1, hidden_until = ?2 WHERE worker_key IN (
  SELECT worker_key FROM worker_lease INDEXED BY worker_lease_expires_at_idx
  WHERE expires_at <= ?1 AND coalesce(hidden_until, 0) <= ?1 ORDER BY expires_at LIMIT ?3)
RETURNING worker_key;

-- name: take_leases
UPDATE conversation_lock SET hidden_until = ?2 WHERE conversation_id IN (
  SELECT conversation_id FROM conversation_lock INDEXED BY conversation_lock_lease_expires_at_idx
  WHERE holder_id IS NOT NULL AND lease_expires_at <= ?1 AND coalesce(hidden_until, 0) <= ?1 ORDER BY lease_expires_at LIMIT ?3)
RETURNING conversation_id, holder_id, fencing_token, '';
