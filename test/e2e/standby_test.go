package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestNoTurnIsAcknowledgedThatThePostgresStandbyLacks(t *testing.T) {
	t.Parallel()
	primary := testdb.StartPostgres(t)
	standby := primary.StartSynchronousStandby()
	a, _ := layout{store: primary.URL()}.start(t, setup{flags: []string{"--store-max-connections", "2"}}).peers(t)
	acknowledged := a.submit("replicated")
	hasty := a.throughNewGateway("--service-timeout", "1s")

	// The standby stops between a Submit's reads and its write.
	locker := connectPostgres(t, primary.URL())
	_, err := locker.Exec(a.ctx, `BEGIN; LOCK TABLE idempotency_head IN SHARE MODE`)
	require.NoError(t, err)
	submission, outcome := a.submission(&v1.SubmitRequest{Input: "local", IdempotencyKey: "key"}), make(chan error, 1)
	go func() { outcome <- trying(peer.Submit, submission, nil)(a) }()
	primary.Await(`EXISTS (SELECT FROM pg_locks WHERE relation = 'idempotency_head'::regclass AND NOT granted)`)
	standby.Stop()
	_, err = locker.Exec(a.ctx, `ROLLBACK`)
	require.NoError(t, err)
	for len(outcome) == 0 {
		primary.Exec(`SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)
	}
	a.hasReason(<-outcome, "STORE_UNAVAILABLE")
	primary.Await(`EXISTS (SELECT FROM idempotency_entry WHERE input = 'local')`)
	refused(hasty, "STORE_UNAVAILABLE", hasty.Submit, submission)
	refused(hasty, "STORE_UNAVAILABLE", hasty.ListTurns, &v1.ListTurnsRequest{SessionId: a.id})

	require.NoError(t, locker.Close(a.ctx))
	primary.Stop()
	standby.Start()
	standby.Promote()
	standby.Set("synchronous_standby_names", "")
	after, _ := layout{store: standby.URL()}.start(t, setup{flags: []string{"--store-max-connections", "2"}}).peers(t)
	after.id, after.agent = a.id, a.agent
	require.Equal(t, []string{acknowledged}, each(after.turns(), (*v1.Turn).GetTurnId))
	call(after, after.Submit, submission)
	require.Equal(t, []string{"replicated", "local"}, after.runAll(after.claim()))
}
