package records_test

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// requireCheapSearches fails if a search for one of many sessions reads a large part of them. reads counts since the start.
func requireCheapSearches(t *testing.T, r replica, reads func() int) {
	const sessions = 300
	for _, id := range numbers(1, sessions) {
		agent := map[bool]string{false: "common", true: "rare"}[id == "250"]
		r.provision(&recordsv1.ProvisionRequest{SessionKey: id, Agent: agent, Labels: labels{"a": "all", "user": id, "z": "all"}})
	}
	for _, search := range []*recordsv1.ListRequest{
		{Labels: labels{"user": "250"}},
		{Labels: labels{"a": "all", "user": "250", "z": "all"}},
		{Labels: labels{"user": "250"}, Agent: "rare"},
		{Labels: labels{"a": "all"}, Agent: "rare"},
	} {
		before := reads()
		require.Equal(t, []string{"250"}, r.list(search))
		require.Greater(t, reads(), before)
		require.Less(t, reads()-before, sessions/3, "search: %v", search)
	}
	require.Empty(t, r.list(&recordsv1.ListRequest{Labels: labels{"a": "other", "user": "250"}}))
	require.Empty(t, r.list(&recordsv1.ListRequest{Labels: labels{"user": "249"}, Agent: "rare"}))
}

func TestMongoSearchReadsTheRecordsOfItsRarestCondition(t *testing.T) {
	t.Parallel()
	if testdb.MongoSharded() {
		t.Skip("a mongos has no profiler")
	}
	r := start(t, testdb.Mongo(t))
	db := servicetest.Open(t, r.url).Mongo
	requireCheapSearches(t, r, func() (examined int) {
		require.NoError(t, db.RunCommand(t.Context(), bson.M{"profile": 2}).Err())
		for _, entry := range servicetest.MongoDocuments(t, db, "system.profile", bson.M{"command.aggregate": "session_records"}) {
			examined += int(entry.Lookup("keysExamined").AsInt64())
		}
		return examined
	})
}

func TestRedisSearchReadsTheRecordsOfItsRarestCondition(t *testing.T) {
	t.Parallel()
	servers := testdb.StartRedis(t, testdb.RedisSingle)
	requireCheapSearches(t, start(t, servers.URL()), func() int {
		stats, err := servers.Nodes[0].Do(t.Context(), "info", "commandstats").Text()
		require.NoError(t, err)
		// Loading a record asks once whether it exists.
		loads, err := strconv.Atoi(regexp.MustCompile(`cmdstat_hexists:calls=(\d+)`).FindStringSubmatch(stats)[1])
		require.NoError(t, err)
		return loads
	})
}
