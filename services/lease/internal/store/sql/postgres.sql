-- A statement that may wait for a row lock reads clock_timestamp(), not now(): it must not judge expiry by the time at which it began.
-- IS NOT DISTINCT FROM keeps the planner on the primary key where another index has the column. Durations are in microseconds.

-- name: acquire
-- The counter's row lock orders rival acquirers, so the winner's token is the highest.
-- The NOT EXISTS only spares a write while the lease is plainly held.
WITH item AS (
  SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::text[], $6::bigint[], $7::text[])
    WITH ORDINALITY AS item (conversation_id, holder_id, worker_key, ttl, old_holder_id, old_token, old_worker_key, n)
), issued AS (
  INSERT INTO conversation_lock_fence AS fence (conversation_id, next_token)
  SELECT conversation_id, 2 FROM item WHERE NOT EXISTS (
    SELECT FROM conversation_lock AS held
    WHERE held.conversation_id = ANY (ARRAY[item.conversation_id]) AND held.lease_expires_at > clock_timestamp()
      AND (held.holder_id, held.fencing_token, held.worker_key) IS DISTINCT FROM (item.old_holder_id, item.old_token, item.old_worker_key))
  ON CONFLICT (conversation_id) DO UPDATE SET next_token = fence.next_token + 1
  RETURNING conversation_id, next_token - 1 AS token
), won AS (
  INSERT INTO conversation_lock AS held (conversation_id, holder_id, fencing_token, worker_key, acquired_at, lease_expires_at)
  SELECT conversation_id, holder_id, token, nullif(worker_key, ''), clock_timestamp(),
    CASE worker_key WHEN '' THEN clock_timestamp() + ttl * interval '1 microsecond' ELSE 'infinity' END
  FROM issued JOIN item USING (conversation_id)
  ON CONFLICT (conversation_id) DO UPDATE
    SET holder_id = excluded.holder_id, fencing_token = excluded.fencing_token, worker_key = excluded.worker_key,
        acquired_at = excluded.acquired_at, lease_expires_at = excluded.lease_expires_at, hidden_until = NULL
    WHERE held.lease_expires_at <= clock_timestamp() OR (held.conversation_id, held.holder_id, held.fencing_token, held.worker_key)
      IN (SELECT conversation_id, old_holder_id, old_token, old_worker_key FROM item)
  RETURNING conversation_id, fencing_token, worker_key, lease_expires_at
)
SELECT item.n, item.holder_id, won.fencing_token, item.worker_key, coalesce(worker.expired, false),
  coalesce(worker.expires_at, nullif(won.lease_expires_at, 'infinity'), now()), clock_timestamp()
FROM won JOIN item USING (conversation_id)
LEFT JOIN worker_lease AS worker ON worker.worker_key = ANY (ARRAY[won.worker_key]);

-- name: find
SELECT item.n, held.holder_id, held.fencing_token, coalesce(held.worker_key, ''), coalesce(worker.expired, false),
  coalesce(worker.expires_at, nullif(held.lease_expires_at, 'infinity'), now()), clock_timestamp()
FROM unnest($1::text[]) WITH ORDINALITY AS item (conversation_id, n)
JOIN conversation_lock AS held ON held.conversation_id = ANY (ARRAY[item.conversation_id])
LEFT JOIN worker_lease AS worker ON worker.worker_key = ANY (ARRAY[held.worker_key]);

-- name: sessions_of
SELECT item.n, held.conversation_id
FROM unnest($1::text[]) WITH ORDINALITY AS item (holder_id, n)
JOIN conversation_lock AS held ON held.holder_id = ANY (ARRAY[item.holder_id]);

-- name: extend
UPDATE conversation_lock AS held SET lease_expires_at = clock_timestamp() + item.ttl * interval '1 microsecond'
FROM unnest($1::text[], $2::text[], $3::bigint[]) WITH ORDINALITY AS item (conversation_id, holder_id, ttl, n)
WHERE held.conversation_id = ANY (ARRAY[item.conversation_id]) AND held.holder_id IS NOT DISTINCT FROM item.holder_id
  AND held.worker_key IS NULL AND held.lease_expires_at > clock_timestamp()
RETURNING item.n;

-- name: release
DELETE FROM conversation_lock AS held
USING unnest($1::text[], $2::text[]) WITH ORDINALITY AS item (conversation_id, holder_id, n)
WHERE held.conversation_id = ANY (ARRAY[item.conversation_id]) AND held.holder_id IS NOT DISTINCT FROM item.holder_id
RETURNING item.n;

-- name: remove
-- A locked lease is most likely being replaced. If it is not, TakeExpired comes back to it.
DELETE FROM conversation_lock WHERE conversation_id = ANY (ARRAY(
  SELECT held.conversation_id
  FROM unnest($1::text[], $2::text[], $3::bigint[], $4::text[]) AS item (conversation_id, holder_id, token, worker_key), LATERAL (
    SELECT conversation_id FROM conversation_lock WHERE conversation_id = item.conversation_id
      AND (holder_id, fencing_token, coalesce(worker_key, '')) IS NOT DISTINCT FROM (item.holder_id, item.token, item.worker_key)
      AND (item.worker_key <> '' OR lease_expires_at <= clock_timestamp())
    FOR UPDATE SKIP LOCKED) AS held));

-- name: open_worker
INSERT INTO worker_lease (worker_key, expires_at, report, tenant, opened_at, reported_at)
VALUES ($1, clock_timestamp() + $2::bigint * interval '1 microsecond', $3, $4, now(), now())
ON CONFLICT DO NOTHING RETURNING 1;

-- name: extend_worker
-- A row that is past its expiry is updated too, so this waits for an extension that has the row, and then judges it again.
WITH judged AS (
  UPDATE worker_lease AS worker SET report = item.report, reported_at = clock_timestamp(), (expired, expires_at) = (
    SELECT worker.expires_at <= moment, CASE WHEN worker.expires_at <= moment THEN worker.expires_at ELSE moment + item.ttl * interval '1 microsecond' END
    FROM (SELECT clock_timestamp() AS moment) AS clock)
  FROM unnest($1::text[], $2::bigint[], $3::bytea[]) WITH ORDINALITY AS item (worker_key, ttl, report, n)
  WHERE worker.worker_key = ANY (ARRAY[item.worker_key]) AND NOT worker.expired
  RETURNING item.n, worker.expired
)
SELECT n FROM judged WHERE NOT expired;

-- name: list_workers
SELECT report, opened_at, reported_at FROM worker_lease WHERE tenant = $1 AND NOT expired AND expires_at > now();

-- name: expire_worker
-- ON CONFLICT waits for an extension that has the row, and then judges the row as that has left it.
INSERT INTO worker_lease AS worker (worker_key, expires_at, expired) VALUES ($1, now(), true)
ON CONFLICT (worker_key) DO UPDATE SET expired = worker.expired OR worker.expires_at <= clock_timestamp()
RETURNING expired;

-- name: remove_worker
DELETE FROM worker_lease WHERE worker_key = $1 RETURNING 1;

-- name: list_held
SELECT item.n, held.* FROM unnest($1::text[], $2::text[], $3::bigint[]) WITH ORDINALITY AS item (worker_key, after, count, n), LATERAL (
  SELECT conversation_id, holder_id, fencing_token, worker_key FROM conversation_lock
  WHERE worker_key = item.worker_key AND conversation_id COLLATE "C" > item.after
  ORDER BY conversation_id COLLATE "C" LIMIT item.count) AS held;

-- name: missing_workers
-- Each step of the recursion jumps over all of one worker's leases.
WITH RECURSIVE named (worker_key) AS (
  SELECT '' COLLATE "C"
  UNION ALL
  SELECT next.worker_key FROM named, LATERAL (
    SELECT worker_key FROM conversation_lock WHERE worker_key > named.worker_key ORDER BY worker_key LIMIT 1) AS next
)
SELECT worker_key FROM named
WHERE worker_key <> '' AND NOT EXISTS (SELECT FROM worker_lease WHERE worker_key = ANY (ARRAY[named.worker_key]))
LIMIT $1;

-- name: any_expired
-- now() can bound the index scan before the live leases; clock_timestamp() could not.
SELECT EXISTS (SELECT FROM worker_lease WHERE greatest(expires_at, hidden_until) <= now())
  OR coalesce((
    SELECT true FROM conversation_lock WHERE lease_expires_at <= now() AND coalesce(hidden_until, now()) <= now()
    ORDER BY lease_expires_at LIMIT 1), false);

-- name: take_expired
-- Locking re-checks the times, and skipping sends rival takers to different rows. A worker's row has no session key.
WITH workers AS (
  UPDATE worker_lease SET expired = true, hidden_until = now() + $2::bigint * interval '1 microsecond'
  WHERE worker_key = ANY (ARRAY(
    SELECT worker_key FROM worker_lease WHERE greatest(expires_at, hidden_until) <= now()
    ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED))
  RETURNING worker_key
), leases AS (
  UPDATE conversation_lock SET hidden_until = now() + $2::bigint * interval '1 microsecond'
  WHERE conversation_id = ANY (ARRAY(
    SELECT conversation_id FROM conversation_lock WHERE lease_expires_at <= now() AND coalesce(hidden_until, now()) <= now()
    ORDER BY lease_expires_at LIMIT $1 FOR UPDATE SKIP LOCKED))
  RETURNING conversation_id, holder_id, fencing_token
)
SELECT conversation_id, holder_id, fencing_token, '' FROM leases
UNION ALL
SELECT '', '', 0, worker_key FROM workers;
