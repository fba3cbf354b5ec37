package idempotency_test

import (
	"testing"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/idempotency"
)

func TestPostgresNamesAreFrozen(t *testing.T) {
	t.Parallel()
	servicetest.RequireFrozenPostgres(t, idempotency.Define(idempotency.Config{}),
		"idempotency_entry.key text",
		"idempotency_entry.conversation_id text",
		"idempotency_entry.input_hash text",
		"idempotency_entry.status text",
		"idempotency_entry.holder_id text null",
		"idempotency_entry.result_blob jsonb null",
		"idempotency_entry.created_at timestamptz",
		"idempotency_entry.last_touched_at timestamptz",
		"idempotency_entry.expires_at timestamptz",
		"idempotency_entry.seq int8 null",
		"idempotency_entry.state int2 null",
		"idempotency_entry.size int4 null",
		"idempotency_entry.detail bytea null",
		"idempotency_entry.input bytea null",
		"idempotency_entry.result bytea null",
		"idempotency_entry.list int2 null",
		"idempotency_entry.place text null",
		"idempotency_entry_place_idx (list, place)",
		"idempotency_entry_unplaced_idx (seq, conversation_id)",
		"idempotency_entry_pkey (key)",
		"idempotency_entry_inflight_stale_idx (status, last_touched_at)",
		"idempotency_entry_expires_at_idx (expires_at)",
		"idempotency_entry_seq_idx (conversation_id, seq)",
		"idempotency_entry_state_idx (conversation_id, state, seq)",
		"idempotency_head.conversation_id text",
		"idempotency_head.revision int8",
		"idempotency_head.state bytea",
		"idempotency_head.checked_at timestamptz null",
		"idempotency_head.first_seq int8",
		"idempotency_head.yield_asked bool",
		"idempotency_head.due_at timestamptz null",
		"idempotency_head_due_at_idx (due_at)",
		"idempotency_head_pkey (conversation_id)",
		"idempotency_head_checked_at_idx (checked_at)",
		"idempotency_webhook.key text",
		"idempotency_webhook.created_at timestamptz",
		"idempotency_webhook.due_at timestamptz",
		"idempotency_webhook.body bytea",
		"idempotency_webhook_pkey (key)",
		"idempotency_webhook_created_at_idx (created_at)",
		"idempotency_webhook_due_at_idx (due_at)",
	)
}
