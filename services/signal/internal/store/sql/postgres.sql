-- name: load
SELECT item.n, now(), coalesce(h.revision, 0), h.released_at, coalesce(h.state, ''),
  coalesce(h.run_key, 0), coalesce(h.run_base, 0), coalesce(h.run_next, 0), coalesce(h.kept_size, 0),
  coalesce(h.tail_first, 0), coalesce(h.tail_last, 0), coalesce(h.generation, 0), coalesce(h.turn_id, ''), coalesce(h.attempt, 0),
  coalesce(h.tail_offset, 0), coalesce(h.tail_size, 0), coalesce(h.last_event_at, now()), h.tail
FROM unnest($1::text[]) WITH ORDINALITY AS item (id, n)
LEFT JOIN conversation_stream AS h ON h.conversation_id = ANY (ARRAY[item.id]);

-- Chunks are written only by a statement that wins the head, and commit with it.
-- So a seq is never visible before a lower one, and a rollback leaves no hole.

-- name: create
WITH item AS (
  SELECT * FROM unnest($1::text[], $2::bigint[], $3::timestamptz[], $4::text[], $5::bigint[], $6::bigint[], $7::bigint[], $8::bigint[],
    $9::bigint[], $10::bigint[], $11::text[], $12::integer[], $13::bigint[], $14::timestamptz[])
  WITH ORDINALITY AS item (id, revision, released_at, state, run_key, run_base, run_next, kept_size,
    tail_first, generation, turn_id, attempt, tail_offset, last_event_at, n)
), created AS (
  INSERT INTO conversation_stream (conversation_id, revision, released_at, state, run_key, run_base, run_next, kept_size,
    tail_first, tail_last, generation, turn_id, attempt, tail_offset, last_event_at)
  SELECT id, revision, released_at, state, run_key, run_base, run_next, kept_size,
    tail_first, tail_first - 1, generation, turn_id, attempt, tail_offset, last_event_at
  FROM item
  ON CONFLICT DO NOTHING
  RETURNING conversation_id AS id
), won AS (
  SELECT n, id FROM item JOIN created USING (id)
), added AS (
  INSERT INTO conversation_stream_chunk
    (conversation_id, first_seq, last_seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at, body)
  SELECT id, first_seq, last_seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at, body
  FROM won JOIN unnest($15::bigint[], $16::bigint[], $17::bigint[], $18::bigint[], $19::text[], $20::text[], $21::integer[],
    $22::bigint[], $23::bigint[], $24::boolean[], $25::timestamptz[], $26::bytea[])
    AS chunk (n, first_seq, last_seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at, body) USING (n)
)
SELECT n FROM won;

-- name: update
WITH won AS (
  UPDATE conversation_stream AS h
  SET revision = item.revision, released_at = item.released_at, state = item.state,
    run_key = item.run_key, run_base = item.run_base, run_next = item.run_next, kept_size = item.kept_size,
    tail_first = item.tail_first, tail_last = item.tail_first - 1, generation = item.generation, turn_id = item.turn_id,
    attempt = item.attempt, tail_offset = item.tail_offset, tail_size = 0, last_event_at = item.last_event_at, tail = ''
  FROM unnest($1::text[], $2::bigint[], $3::timestamptz[], $4::text[], $5::bigint[], $6::bigint[], $7::bigint[], $8::bigint[],
    $9::bigint[], $10::bigint[], $11::text[], $12::integer[], $13::bigint[], $14::timestamptz[], $27::bigint[], $28::bigint[], $29::bigint[])
  WITH ORDINALITY AS item (id, revision, released_at, state, run_key, run_base, run_next, kept_size,
    tail_first, generation, turn_id, attempt, tail_offset, last_event_at, loaded, drop_from, drop_before, n)
  WHERE h.conversation_id = ANY (ARRAY[item.id]) AND h.revision = item.loaded
  RETURNING item.n, item.id, item.drop_from, item.drop_before
), added AS (
  INSERT INTO conversation_stream_chunk
    (conversation_id, first_seq, last_seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at, body)
  SELECT id, first_seq, last_seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at, body
  FROM won JOIN unnest($15::bigint[], $16::bigint[], $17::bigint[], $18::bigint[], $19::text[], $20::text[], $21::integer[],
    $22::bigint[], $23::bigint[], $24::boolean[], $25::timestamptz[], $26::bytea[])
    AS chunk (n, first_seq, last_seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at, body) USING (n)
), dropped AS (
  DELETE FROM conversation_stream_chunk AS c USING won
  WHERE won.drop_from < won.drop_before
    AND c.conversation_id = ANY (ARRAY[won.id]) AND c.last_seq >= won.drop_from AND c.last_seq < won.drop_before
)
SELECT n FROM won;

-- name: append
-- It skips a head that is locked, so it cannot deadlock, and one session cannot hold up the others.
-- $8 is the limit of kept_size. A tail becomes a chunk when its size reaches $9, or it has more than $10 bytes.
WITH accepted AS MATERIALIZED (
  SELECT item.*, h.tail_first, h.tail_offset, h.tail_size + item.size AS new_size, item.body || h.tail AS new_tail,
    h.tail_size + item.size >= $9::bigint OR octet_length(item.body) + octet_length(h.tail) > $10::bigint AS is_full
  FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bytea[])
    WITH ORDINALITY AS item (id, run_key, number, count, size, body, n),
  LATERAL (
    SELECT tail_first, tail_offset, tail_size, tail FROM conversation_stream
    WHERE conversation_id = item.id AND run_key = item.run_key AND kept_size + item.size <= $8::bigint
      AND (item.number IN (-1, run_next) OR item.number = 1 AND run_next = 0)
    FOR NO KEY UPDATE SKIP LOCKED
  ) AS h
), won AS (
  UPDATE conversation_stream AS h
  SET revision = $7::bigint, last_event_at = now(), kept_size = h.kept_size + a.size, tail_last = h.tail_last + a.count,
    run_base = CASE a.number WHEN 0 THEN 0 ELSE h.run_base END,
    run_next = CASE a.number WHEN -1 THEN h.run_next ELSE a.number + a.count END,
    tail_first = CASE WHEN a.is_full THEN h.tail_last + a.count + 1 ELSE h.tail_first END,
    tail_offset = CASE WHEN a.is_full THEN h.tail_offset + a.new_size ELSE h.tail_offset END,
    tail_size = CASE WHEN a.is_full THEN 0 ELSE a.new_size END,
    tail = CASE WHEN a.is_full THEN '' ELSE a.new_tail END
  FROM accepted AS a
  WHERE h.conversation_id = ANY (ARRAY[a.id])
  RETURNING a.n, a.id, a.is_full, a.tail_first, h.tail_last, h.generation, h.turn_id, h.attempt, a.tail_offset, a.new_size, a.new_tail
), added AS (
  INSERT INTO conversation_stream_chunk
    (conversation_id, first_seq, last_seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at, body)
  SELECT id, tail_first, tail_last, generation, 'EVENTS', turn_id, attempt, tail_offset, new_size, false, now(), new_tail
  FROM won WHERE won.is_full
)
SELECT array_agg(n) AS ordinals FROM won;

-- name: read
-- $4 to $7 are the ReadLimits. A query has a row for each chunk, or one without a chunk. Only the row of its first has the head's long columns.
SELECT q.n, coalesce(start.first_seq, 0), h.revision, CASE WHEN c.last_seq > start.last_seq THEN '' ELSE h.state END,
  h.tail_first, h.tail_last, h.generation, h.turn_id, h.attempt, h.tail_offset, h.tail_size,
  CASE WHEN c.last_seq > start.last_seq THEN NULL ELSE h.tail END,
  coalesce(c.first_seq, 0), coalesce(c.last_seq, 0), coalesce(c.generation, 0), coalesce(c.kind, ''), coalesce(c.turn_id, ''),
  coalesce(c.attempt, 0), coalesce(c.byte_offset, 0), coalesce(c.byte_size, 0), coalesce(c.releases, false), coalesce(c.created_at, now()),
  CASE WHEN $7::boolean AND q.turn_id IN ('', c.turn_id) THEN c.body END
FROM unnest($1::text[], $2::bigint[], $3::text[]) WITH ORDINALITY AS q (id, from_seq, turn_id, n)
JOIN conversation_stream AS h ON h.conversation_id = ANY (ARRAY[q.id])
LEFT JOIN LATERAL (
  (SELECT first_seq, last_seq, byte_offset FROM conversation_stream_chunk
   WHERE q.turn_id = '' AND (q.from_seq < h.tail_first OR h.tail_first = 0) AND conversation_id = q.id AND last_seq >= q.from_seq
   ORDER BY last_seq LIMIT 1)
  UNION ALL
  -- Only the turn index gives this order. With turn_id = q.turn_id, the planner could walk the whole stream by seq.
  SELECT first_seq, last_seq, byte_offset FROM (
    SELECT turn_id, first_seq, last_seq, byte_offset FROM conversation_stream_chunk
    WHERE q.turn_id <> '' AND (q.from_seq < h.tail_first OR h.tail_first = 0)
      AND conversation_id = q.id AND turn_id <> '' AND (turn_id, last_seq) >= (q.turn_id, q.from_seq)
    ORDER BY turn_id, last_seq LIMIT 1
  ) AS next WHERE turn_id = q.turn_id
) AS start ON true
LEFT JOIN LATERAL (
  SELECT * FROM conversation_stream_chunk
  WHERE start.last_seq IS NOT NULL AND conversation_id = q.id AND last_seq >= start.last_seq AND last_seq < start.last_seq + $4::bigint
    AND byte_offset + CASE WHEN $6::boolean THEN byte_size ELSE 0 END - start.byte_offset < $5::bigint
  OFFSET 0
) AS c ON true;

-- name: due
SELECT conversation_id FROM conversation_stream WHERE released_at <= now() - $1::interval ORDER BY released_at LIMIT $2;
