-- name: newest
SELECT coalesce(max(id), 0) FROM conversation_signal_bell;

-- name: add
INSERT INTO conversation_signal_bell (sender, batch) VALUES (?, ?);

-- name: trim
-- The newest row stays, so each id is one more than the last.
DELETE FROM conversation_signal_bell WHERE id <= (SELECT max(id) FROM conversation_signal_bell) - ?;

-- name: after
SELECT id, sender, batch FROM conversation_signal_bell WHERE id > ? ORDER BY id;
