-- The ledger has every waiting turn, so the items go.
DROP TABLE conversation_inbox;

ALTER TABLE conversation_mailbox DROP COLUMN item_count;
ALTER TABLE conversation_mailbox DROP COLUMN fence;
ALTER TABLE conversation_mailbox DROP COLUMN released;
ALTER TABLE conversation_mailbox DROP COLUMN hidden_until;
ALTER TABLE conversation_mailbox ADD COLUMN queued_at INTEGER;

-- A mailbox had a ready time while it had items. One that was held is ready now.
UPDATE conversation_mailbox SET ready_at = min(ready_at, CAST(unixepoch('subsec') * 1000000 AS INTEGER)) WHERE ready_at IS NOT NULL;
UPDATE conversation_mailbox SET queued_at = ready_at WHERE ready_at IS NOT NULL;
