-- name: load
SELECT revision, released_at, state, run_key, run_base, run_next, kept_size,
  tail_first, tail_last, generation, turn_id, attempt, tail_offset, tail_size, last_event_at, tail
FROM conversation_signal_head WHERE conversation_id = ?;

-- name: create
INSERT INTO conversation_signal_head (conversation_id, revision, released_at, state, run_key, run_base, run_next, kept_size,
  tail_first, tail_last, generation, turn_id, attempt, tail_offset, tail_size, last_event_at, tail)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO NOTHING;

-- name: update
UPDATE conversation_signal_head
SET revision = ?2, released_at = ?3, state = ?4, run_key = ?5, run_base = ?6, run_next = ?7, kept_size = ?8,
  tail_first = ?9, tail_last = ?10, generation = ?11, turn_id = ?12, attempt = ?13, tail_offset = ?14, tail_size = ?15,
  last_event_at = ?16, tail = ?17
WHERE conversation_id = ?1 AND revision = ?18;

-- name: add
INSERT INTO conversation_signal
  (conversation_id, first_seq, seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at, body)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?);

-- name: drop
DELETE FROM conversation_signal WHERE conversation_id = ? AND seq >= ? AND seq < ?;

-- name: start
SELECT coalesce(first_seq, seq), seq, byte_offset FROM conversation_signal
WHERE conversation_id = ? AND seq >= ? ORDER BY seq LIMIT 1;

-- name: start_of_turn
SELECT coalesce(first_seq, seq), seq, byte_offset FROM conversation_signal INDEXED BY conversation_signal_turn_idx
WHERE conversation_id = ? AND seq >= ? AND turn_id = ? ORDER BY seq LIMIT 1;

-- name: read
-- ?2 and ?3 are the first chunk's seq and offset, ?4 to ?7 the ReadLimits, and ?8 the turn.
SELECT coalesce(first_seq, seq), seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at,
  CASE WHEN ?7 AND ?8 IN ('', turn_id) THEN body END
FROM conversation_signal
WHERE conversation_id = ?1 AND seq >= ?2 AND seq < ?2 + ?4 AND byte_offset + iif(?6, byte_size, 0) - ?3 < ?5
ORDER BY seq;

-- name: due
SELECT conversation_id FROM conversation_signal_head WHERE released_at <= ? ORDER BY released_at LIMIT ?;
