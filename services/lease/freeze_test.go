package lease_test

import (
	"testing"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/lease"
)

func TestPostgresNamesAreFrozen(t *testing.T) {
	t.Parallel()
	servicetest.RequireFrozenPostgres(t, lease.Define(lease.Config{}),
		"conversation_lock.conversation_id text",
		"conversation_lock.holder_id text",
		"conversation_lock.fencing_token int8",
		"conversation_lock.acquired_at timestamptz",
		"conversation_lock.lease_expires_at timestamptz",
		"conversation_lock.worker_key text null",
		"conversation_lock.hidden_until timestamptz null",
		`conversation_lock_worker_idx (worker_key, conversation_id COLLATE "C")`,
		"conversation_lock_pkey (conversation_id)",
		"conversation_lock_lease_expires_at_idx (lease_expires_at)",
		"conversation_lock_holder_idx (holder_id)",
		"conversation_lock_fence.conversation_id text",
		"conversation_lock_fence.next_token int8",
		"conversation_lock_fence_pkey (conversation_id)",
		"worker_lease.worker_key text",
		"worker_lease.expires_at timestamptz",
		"worker_lease.expired bool",
		"worker_lease.hidden_until timestamptz null",
		"worker_lease.tenant text null",
		"worker_lease.report bytea null",
		"worker_lease.opened_at timestamptz null",
		"worker_lease.reported_at timestamptz null",
		"worker_lease_tenant_idx (tenant)",
		"worker_lease_pkey (worker_key)",
	)
}
