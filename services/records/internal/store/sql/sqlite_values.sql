-- name: value
SELECT name, position, expires_at, body FROM session_value WHERE session_id = ? AND group_name = ? AND name = ?;

-- name: put_value
INSERT INTO session_value (session_id, group_name, name, position, expires_at, body) VALUES (?, ?, ?, ?, ?, coalesce(?, x''))
ON CONFLICT DO UPDATE SET position = excluded.position, expires_at = excluded.expires_at, body = excluded.body;

-- name: value_sizes
-- length reads no body.
SELECT length(body) FROM session_value WHERE session_id = ? AND group_name = ? AND position > ? ORDER BY position LIMIT ?;

-- name: values
SELECT name, position, expires_at, body FROM session_value WHERE session_id = ? AND group_name = ? AND position > ? ORDER BY position LIMIT ?;

-- name: remove_value
DELETE FROM session_value WHERE session_id = ? AND group_name = ? AND name = ?;

-- name: stat_value
SELECT position, length(body) FROM session_value WHERE session_id = ? AND group_name = ? AND name = ?;

-- name: names
-- The + keeps the index of positions out of the plan.
SELECT name, length(body) FROM session_value
WHERE session_id = ? AND group_name = ? AND name >= ? AND name < ? AND +position > ? ORDER BY name LIMIT ?;

-- name: names_in_reverse
SELECT name, length(body) FROM session_value
WHERE session_id = ? AND group_name = ? AND name >= ? AND name < ? AND +position > ? ORDER BY name DESC LIMIT ?;

-- name: next_group
SELECT coalesce((SELECT group_name FROM session_value WHERE session_id = ? AND group_name > ? ORDER BY group_name LIMIT 1), '');

-- name: erase_values
DELETE FROM session_value WHERE rowid IN (SELECT rowid FROM session_value WHERE session_id = ? AND position <= ? LIMIT ?);

-- name: remove_expired_group
DELETE FROM session_value WHERE (session_id, group_name) =
  (SELECT session_id, group_name FROM session_value WHERE expires_at <= ? ORDER BY expires_at LIMIT 1);
