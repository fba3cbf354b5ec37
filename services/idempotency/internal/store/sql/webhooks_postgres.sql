-- name: take
UPDATE idempotency_webhook SET due_at = now() + $1::interval WHERE key = ANY (ARRAY(
  SELECT key FROM idempotency_webhook WHERE due_at <= now() ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED))
RETURNING key, body, now() - created_at;

-- name: postpone
UPDATE idempotency_webhook SET due_at = now() + $2::interval WHERE key = ANY ($1::text[]);

-- name: remove
DELETE FROM idempotency_webhook WHERE key = ANY ($1::text[]);

-- name: drop
DELETE FROM idempotency_webhook WHERE key = ANY (ARRAY(
  SELECT key FROM idempotency_webhook WHERE created_at <= now() - $1::interval ORDER BY created_at LIMIT $2 FOR UPDATE SKIP LOCKED));

-- name: count
SELECT count(*), now() - coalesce(min(created_at), now()) FROM idempotency_webhook;
