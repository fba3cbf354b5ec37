package telemetry_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	pb "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/telemetry/telemetrytest"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

const (
	runnableMetric   = "aimon_session_backlog_runnable_sessions"
	runningMetric    = "aimon_session_backlog_running_turns"
	oldestWaitMetric = "aimon_session_backlog_oldest_wait_seconds"
)

func awaitBacklog(t *testing.T, server *apptest.Server, tenant, agent string, runnable, running float64) (oldestWait float64) {
	t.Helper()
	labels := []string{"tenant=" + tenant, "agent=" + agent}
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		scraped := telemetrytest.Scrape(t, server.AdminURL)
		var present bool
		oldestWait, present = scraped.Find(oldestWaitMetric, labels...)
		assert.True(t, present)
		assert.Equal(t, runnable, scraped.Sum(runnableMetric, labels...))
		assert.Equal(t, running, scraped.Sum(runningMetric, labels...))
	}, telemetrytest.Patience, 250*time.Millisecond)
	return oldestWait
}

func TestAnyReplicaReportsTheWholeBacklog(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, storeURL string) {
		driver := telemetrytest.NewDriver(t, apptest.Start(t, storeURL).URL)
		other := apptest.Start(t, storeURL, "--target", "idempotency")

		began := time.Now()
		driver.Submit("unclaimed", "a", "")
		firstQueued := time.Now()
		for _, id := range []string{"unclaimed", "held", "running", "running"} {
			driver.Submit(id, "a", "")
		}
		held, running := driver.Claim("held", "a"), driver.Claim("running", "a")
		turnID := driver.Start(running)
		driver.Submit("elsewhere", "b", "")
		ledger := idempotencyv1.NewLedgerServiceClient(telemetrytest.Connect(t, other.InternalURL))
		telemetrytest.Call(t, ledger.Put, &idempotencyv1.PutRequest{SessionKey: keys.Scope("acme", "unclaimed"), Agent: "a"})

		// Nothing has scraped this replica yet, so its first reading is no older than this.
		atLeast := time.Since(firstQueued)
		waited := awaitBacklog(t, other, "default", "a", 2, 1)
		assert.GreaterOrEqual(t, waited, atLeast.Seconds()-0.01)
		assert.LessOrEqual(t, waited, time.Since(began).Seconds()+0.01)
		awaitBacklog(t, other, "default", "b", 1, 0)
		awaitBacklog(t, other, "acme", "a", 1, 0)

		driver.Complete(running, turnID)
		driver.Complete(running, driver.Start(running))
		driver.Complete(held, driver.Start(held))
		telemetrytest.Call(t, driver.Records.DeleteRecord, &pb.DeleteRecordRequest{SessionId: "unclaimed"})
		assert.Zero(t, awaitBacklog(t, other, "default", "a", 0, 0))
		awaitBacklog(t, other, "acme", "a", 1, 0)
	})
}

func TestOneTenantsAgentsCannotCrowdOutAnothers(t *testing.T) {
	t.Parallel()
	server := apptest.Start(t, "sqlite::memory:", "--target", "idempotency")
	ledger := idempotencyv1.NewLedgerServiceClient(telemetrytest.Connect(t, server.InternalURL))
	put := func(tenant, sessionID, agent string) {
		telemetrytest.Call(t, ledger.Put, &idempotencyv1.PutRequest{SessionKey: keys.Scope(tenant, sessionID), Agent: agent})
	}
	for i := range 260 {
		put("many", fmt.Sprint(i), fmt.Sprint(i))
	}
	put("many", "x", "the busiest")
	put("many", "y", "the busiest")
	put("few", "x", "a")

	awaitBacklog(t, server, "few", "a", 1, 0)
	awaitBacklog(t, server, "many", "the busiest", 2, 0)
	assert.Len(t, telemetrytest.Scrape(t, server.AdminURL)[runnableMetric].GetMetric(), 250+1)
}
