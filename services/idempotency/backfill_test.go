package idempotency_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/idempotency"
)

func TestTwoMigrationsAtOnceGiveEachOlderTurnOnePlace(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		ctx, db, schema := t.Context(), servicetest.Open(t, l.url), idempotency.Define(idempotency.Config{}).Schema
		old := seeding{turns: 1100, inFirstSession: 950, placeless: true}
		old.into(t, db)
		asking := l.ask(question("approve"))
		l.tenantLists(&pb.ListTenantRequest{}, asking)
		if db.Redis != nil {
			require.NoError(t, db.Redis.HSet(ctx, db.Redis.Key("schema:idempotency"), "version", 2).Err())
		}
		if db.SQLite == nil {
			require.ErrorContains(t, schema.Require(ctx, db), "run sessiond migrate")
		}

		var rivals errgroup.Group
		for range 2 {
			rivals.Go(func() error {
				_, err := schema.Migrate(ctx, db)
				return err
			})
		}
		require.NoError(t, rivals.Wait())
		require.NoError(t, schema.Require(ctx, db))

		l.tenantLists(&pb.ListTenantRequest{Waiting: true}, asking)
		turns := l.tenantTurns(&pb.ListTenantRequest{Agent: "agent", Brief: true, Limit: 1000})[1:]
		require.Len(t, turns, old.turns)
		for i, turn := range turns {
			require.Regexp(t, fmt.Sprintf("-%d$", old.turns-1-i), turn.GetTurnId())
		}
		require.Len(t, l.tenantTurns(&pb.ListTenantRequest{State: failed}), 138)
	})
}
