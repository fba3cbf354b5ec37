-- name: load
SELECT revision, generation, agent_key, queued_at, ready_at, expires_at FROM conversation_mailbox WHERE conversation_id = ?1;

-- name: save
REPLACE INTO conversation_mailbox (conversation_id, revision, generation, agent_key, queued_at, ready_at, expires_at)
SELECT ?1, ?3, ?4, ?5, ?6, ?7, ?8
WHERE ?2 = coalesce((SELECT revision FROM conversation_mailbox WHERE conversation_id = ?1), 0);

-- name: count_ready
SELECT count(*) FROM (
  SELECT 1 FROM conversation_mailbox INDEXED BY conversation_mailbox_ready_idx WHERE agent_key = ?1 AND ready_at <= ?2 LIMIT ?3);

-- name: take_ready
UPDATE conversation_mailbox SET ready_at = ?3, revision = ?4 WHERE conversation_id = (
  SELECT conversation_id FROM conversation_mailbox INDEXED BY conversation_mailbox_ready_idx
  WHERE agent_key = ?1 AND ready_at <= ?2 ORDER BY ready_at LIMIT 1)
RETURNING conversation_id, generation;

-- name: dequeue
UPDATE conversation_mailbox SET revision = ?3, queued_at = NULL, ready_at = NULL, expires_at = ?4 WHERE conversation_id = ?1 AND revision = ?2;

-- name: remove_expired
DELETE FROM conversation_mailbox WHERE conversation_id IN (
  SELECT conversation_id FROM conversation_mailbox INDEXED BY conversation_mailbox_expires_at_idx WHERE expires_at <= ?1 LIMIT ?2);
