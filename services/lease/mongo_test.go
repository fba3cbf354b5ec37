package lease_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestMongoNamesAreFrozen(t *testing.T) {
	t.Parallel()
	l := start(t, testdb.Mongo(t))
	l.acquire("held", "$a", long)
	require.Equal(t, "held", l.heldBy("$a"))
	l.acquire("released", "b", long)
	l.release("released", "b")
	l.open("w")
	l.acquireFor("named", "c", "w")
	l.runOut("w")
	l.acquire("expired", "d", brief)
	l.awaitTaken(2, long)
	servicetest.RequireFrozenMongo(t, l.url, map[string]string{
		"conversation_locks": `
		._id string, .holderId string, .holderId null, .fencingToken int64, .acquiredAt date, .leaseExpiresAt date
		.grantId objectId, by_holder (holderId) partial, by_held_expiry (leaseExpiresAt) partial
		.workerKey string, .hiddenUntil date, .takeId objectId, by_worker (workerKey _id) partial`,
		"worker_leases": `
		._id string, .expiresAt date, .extendedAt date, .expired bool, .hiddenUntil date, .takeId objectId, by_expiry (expiresAt)
		.tenant string, .report binary, .openedAt date, .reportedAt date, by_tenant (tenant)`,
	})
}

func TestMongoTokensContinueFromAnotherImplementations(t *testing.T) {
	t.Parallel()
	url := testdb.Mongo(t)
	servicetest.InsertMongo(t, servicetest.Open(t, url).Mongo, "conversation_locks", `[{"_id": "s", "holderId": null,
		"fencingToken": {"$numberLong": "41"}, "acquiredAt": {"$date": "2020-01-02T01:00:00Z"}, "leaseExpiresAt": {"$date": "2020-01-02T01:00:30Z"}}]`)
	require.EqualValues(t, 42, start(t, url).acquire("s", "a", long).GetToken())
}
