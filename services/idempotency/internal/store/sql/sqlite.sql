-- name: load_head
SELECT revision, state, first_seq FROM idempotency_head WHERE conversation_id = ?;

-- name: load_by_key
SELECT seq, state, size, detail, input, result, key FROM idempotency_entry WHERE conversation_id = ? AND key = ?;

-- name: load_by_seq
SELECT seq, state, size, detail, input, result, key FROM idempotency_entry WHERE conversation_id = ? AND seq = ?;

-- name: revisions
-- This and the next two take a JSON array of session keys.
SELECT conversation_id, revision FROM idempotency_head WHERE conversation_id IN (SELECT value FROM json_each(?));

-- name: heads
SELECT conversation_id, state FROM idempotency_head WHERE conversation_id IN (SELECT value FROM json_each(?));

-- name: active_heads
SELECT conversation_id, state FROM idempotency_head
WHERE conversation_id IN (SELECT value FROM json_each(?)) AND (checked_at IS NOT NULL OR yield_asked);

-- name: create_head
INSERT INTO idempotency_head (conversation_id, revision, state, checked_at, yield_asked, first_seq, due_at)
VALUES (?1, ?2, ?3, iif(?4, ?5, NULL), ?6, ?7, ?8) ON CONFLICT DO NOTHING;

-- name: update_head
UPDATE idempotency_head
SET revision = ?2, state = ?3, checked_at = iif(?4, coalesce(checked_at, ?5), NULL), yield_asked = ?6, first_seq = ?7, due_at = ?8
WHERE conversation_id = ?1 AND revision = ?9;

-- name: insert_entry
INSERT INTO idempotency_entry (conversation_id, seq, state, size, detail, result, expires_at, list, key, input, place)
VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11);

-- name: update_entry
-- ?9 says whether to keep the result. The driver may pass an empty one as NULL.
UPDATE idempotency_entry
SET state = ?3, size = iif(?9, size, ?4), detail = ?5, result = iif(?9, result, ?6), expires_at = coalesce(?7, expires_at), list = ?8
WHERE conversation_id = ?1 AND seq = ?2;

-- name: list
SELECT seq, state, size, detail, iif(?4, input, NULL), iif(?4, result, NULL), key
FROM idempotency_entry WHERE conversation_id = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3;

-- name: list_in_state
SELECT seq, state, size, detail, iif(?4, input, NULL), iif(?4, result, NULL), key
FROM idempotency_entry WHERE conversation_id = ?1 AND state = ?5 AND seq > ?2 ORDER BY seq LIMIT ?3;

-- name: list_back
SELECT seq, state, size, detail, iif(?4, input, NULL), iif(?4, result, NULL), key
FROM idempotency_entry WHERE conversation_id = ?1 AND seq < ?2 ORDER BY seq DESC LIMIT ?3;

-- name: list_back_in_state
SELECT seq, state, size, detail, iif(?4, input, NULL), iif(?4, result, NULL), key
FROM idempotency_entry WHERE conversation_id = ?1 AND state = ?5 AND seq < ?2 ORDER BY seq DESC LIMIT ?3;

-- name: places
SELECT place FROM idempotency_entry WHERE list = ? AND place >= ? AND place < ? ORDER BY place DESC LIMIT ?;

-- name: entries_at
-- ?1 is a JSON array of [session key, seq].
SELECT item.key, seq, state, size, detail, iif(?2, input, NULL), iif(?2, result, NULL), entry.key
FROM json_each(?1) AS item CROSS JOIN idempotency_entry AS entry ON conversation_id = item.value ->> 0 AND seq = item.value ->> 1;

-- name: unplaced
SELECT conversation_id, seq, detail, key FROM idempotency_entry INDEXED BY idempotency_entry_unplaced_idx WHERE place IS NULL LIMIT ?;

-- name: set_place
UPDATE idempotency_entry SET list = state, place = ?3 WHERE conversation_id = ?1 AND seq = ?2 AND place IS NULL;

-- name: erase
DELETE FROM idempotency_entry WHERE rowid IN (SELECT rowid FROM idempotency_entry WHERE conversation_id = ? AND seq <= ? LIMIT ?);

-- name: expire
UPDATE idempotency_entry
SET key = ?3 || seq, expires_at = NULL, size = iif(state = ?4, size - coalesce(length(input), 0) - coalesce(length(result), 0), size),
    input = iif(state = ?4, NULL, input), result = iif(state = ?4, NULL, result)
WHERE rowid IN (SELECT rowid FROM idempotency_entry WHERE expires_at <= ?1 LIMIT ?2);

-- name: earliest_due
SELECT min(due_at) FROM idempotency_head WHERE due_at IS NOT NULL;

-- name: take_due
UPDATE idempotency_head SET due_at = ? WHERE conversation_id IN (
  SELECT conversation_id FROM idempotency_head WHERE due_at <= ? ORDER BY due_at LIMIT ?)
RETURNING conversation_id;

-- name: take_unchecked
UPDATE idempotency_head SET checked_at = ? WHERE conversation_id IN (
  SELECT conversation_id FROM idempotency_head WHERE checked_at <= ? ORDER BY checked_at LIMIT ?)
RETURNING conversation_id;

-- name: unfinished_heads
SELECT conversation_id, state FROM idempotency_head INDEXED BY idempotency_head_checked_at_idx WHERE checked_at IS NOT NULL;
