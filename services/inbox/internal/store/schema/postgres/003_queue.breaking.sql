-- The ledger has every waiting turn, so the items go. Rows without a seq are another implementation's, and stay.
ALTER TABLE conversation_inbox ADD COLUMN IF NOT EXISTS seq bigint; -- It is missing if this runs twice.
DELETE FROM conversation_inbox WHERE seq IS NOT NULL;
ALTER TABLE conversation_inbox DROP COLUMN IF EXISTS turn_id, DROP COLUMN seq;

ALTER TABLE conversation_mailbox
  ADD COLUMN IF NOT EXISTS queued_at timestamptz,
  DROP COLUMN IF EXISTS item_count, DROP COLUMN IF EXISTS fence, DROP COLUMN IF EXISTS released, DROP COLUMN IF EXISTS hidden_until;

-- A mailbox had a ready time while it had items. One that was held is ready now.
UPDATE conversation_mailbox SET queued_at = least(ready_at, now()), ready_at = least(ready_at, now())
WHERE ready_at IS NOT NULL AND queued_at IS NULL;
