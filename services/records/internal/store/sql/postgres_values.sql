-- name: load_with_value
-- Where there is no row or no value, it gives the zero values.
SELECT item.n, {row},
  coalesce(CASE WHEN revision = 0 THEN transcript END, ''), clock_timestamp(), coalesce(v.position, 0), v.expires_at, v.body
FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS item (key, group_name, name, n)
LEFT JOIN session_record AS r ON r.session_id = ANY (ARRAY[item.key])
LEFT JOIN LATERAL (
  SELECT position, expires_at, body FROM session_value
  WHERE session_id = item.key AND group_name = item.group_name AND name = item.name OFFSET 0
) AS v ON true;

-- name: values
-- octet_length reads no body. lead looks past the limit, which is applied after it.
SELECT item.n, name, position, expires_at, body, followed
FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[], $5::bigint[]) WITH ORDINALITY AS item (key, group_name, after, count, max_bytes, n),
LATERAL (
  SELECT name, position, expires_at, body, lead(true, 1, false) OVER earlier AS followed,
    sum(octet_length(body)) OVER earlier - octet_length(body) AS start
  FROM session_value
  WHERE session_id = item.key AND group_name = item.group_name AND position > item.after AND position > 0
  WINDOW earlier AS (ORDER BY position ROWS UNBOUNDED PRECEDING)
  ORDER BY position LIMIT item.count
) AS value
WHERE start < item.max_bytes;

-- name: by_name
-- position + 0 keeps the index of positions out of the plan.
SELECT name, position, expires_at, body, lead(true, 1, false) OVER earlier AS followed,
  sum(octet_length(body)) OVER earlier - octet_length(body) AS start
FROM session_value WHERE session_id = $1 AND group_name = $2 AND name >= $3 AND name < $4 AND position + 0 > $5::bigint

-- name: values_by_name
SELECT name, position, expires_at, body, followed FROM (
  {by_name} WINDOW earlier AS (ORDER BY name ROWS UNBOUNDED PRECEDING) ORDER BY name LIMIT $6
) AS value WHERE start < $7::bigint;

-- name: values_in_reverse
SELECT name, position, expires_at, body, followed FROM (
  {by_name} WINDOW earlier AS (ORDER BY name DESC ROWS UNBOUNDED PRECEDING) ORDER BY name DESC LIMIT $6
) AS value WHERE start < $7::bigint;

-- name: stat_values
SELECT wanted.name, position, size FROM unnest($3::text[]) AS wanted (name), LATERAL (
  SELECT position, octet_length(body)::bigint AS size FROM session_value WHERE session_id = $1 AND group_name = $2 AND name = wanted.name OFFSET 0
) AS value;

-- name: next_group
SELECT coalesce((SELECT group_name FROM session_value WHERE session_id = $1 AND group_name > $2 ORDER BY group_name LIMIT 1), '');

-- name: erase_values
-- It counts the rows chosen, not those deleted, which a concurrent erase would make fewer.
-- The second test of the position spares a value that has been replaced meanwhile.
WITH chosen AS (
  SELECT ctid FROM session_value WHERE session_id = $1 AND position <= $2 LIMIT $3
), erased AS (
  DELETE FROM session_value WHERE ctid = ANY (ARRAY(SELECT ctid FROM chosen)) AND position <= $2
)
SELECT count(*) FROM chosen;

-- name: remove_expired
WITH due AS (
  SELECT session_id, group_name FROM session_value WHERE expires_at <= now() ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED
), removed AS (
  DELETE FROM session_value WHERE ctid = ANY (ARRAY(
    SELECT member.ctid FROM due, LATERAL (
      SELECT ctid FROM session_value WHERE session_id = due.session_id AND group_name = due.group_name OFFSET 0
    ) AS member))
)
SELECT count(DISTINCT (session_id, group_name)) FROM due;
