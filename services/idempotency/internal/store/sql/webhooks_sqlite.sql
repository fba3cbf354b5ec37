-- name: insert
INSERT INTO idempotency_webhook (key, created_at, due_at, body) VALUES (?, ?, ?, ?);

-- name: any_due
SELECT EXISTS (SELECT 1 FROM idempotency_webhook WHERE due_at <= ?);

-- name: take
UPDATE idempotency_webhook SET due_at = ? WHERE rowid IN (SELECT rowid FROM idempotency_webhook WHERE due_at <= ? ORDER BY due_at LIMIT ?)
RETURNING key, body, created_at;

-- name: postpone
-- This and the next take a JSON array of keys.
UPDATE idempotency_webhook SET due_at = ? WHERE key IN (SELECT value FROM json_each(?));

-- name: remove
DELETE FROM idempotency_webhook WHERE key IN (SELECT value FROM json_each(?));

-- name: drop
DELETE FROM idempotency_webhook WHERE rowid IN (SELECT rowid FROM idempotency_webhook WHERE created_at <= ? LIMIT ?);

-- name: count
SELECT count(*), ?1 - coalesce(min(created_at), ?1) FROM idempotency_webhook;
