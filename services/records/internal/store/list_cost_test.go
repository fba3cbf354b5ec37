package store

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// requireCheapLists fails if a page of ten reads much more than ten of a thousand sessions. reads counts since the start.
func requireCheapLists(t *testing.T, s Store, reads func() int) {
	middle := seededRow(507, 1000)
	for _, f := range []Filter{
		{Owner: middle.Owner},
		{Owner: middle.Owner, AfterKey: middle.Key},
		{Recent: true, AfterActiveAt: EndOfTime},
		{Recent: true, AfterActiveAt: EndOfTime, Owner: middle.Owner},
		{Recent: true, AfterActiveAt: middle.ActiveAt, AfterKey: middle.Key},
		{Recent: true, AfterActiveAt: middle.ActiveAt, AfterKey: middle.Key, Owner: middle.Owner},
	} {
		f.Limit = 10
		before := reads()
		rows, err := s.List(t.Context(), f)
		require.NoError(t, err)
		require.Len(t, rows, f.Limit)
		require.InDelta(t, 15, reads()-before, 5, "%+v", f)
	}
	before := reads()
	rows, err := s.List(t.Context(), Filter{Recent: true, AfterActiveAt: seedStart, Limit: 1000})
	require.NoError(t, err)
	require.Empty(t, rows)
	tenant, err := s.NextTenant(t.Context(), "")
	require.NoError(t, err)
	require.Empty(t, tenant)
	total, err := s.OwnerFileBytes(t.Context(), "", middle.Owner)
	require.NoError(t, err)
	require.Zero(t, total)
	require.Less(t, reads()-before, 5, "retention reads no session that is in use, and a quota none without files")
}

func TestMongoExaminesLittleMoreThanAPage(t *testing.T) {
	t.Parallel()
	if testdb.MongoSharded() {
		t.Skip("a mongos has no profiler")
	}
	db := migrated(t, testdb.Mongo(t))
	s := seed(t, db, 1000)
	require.NoError(t, db.Mongo.RunCommand(t.Context(), bson.M{"profile": 2}).Err())
	requireCheapLists(t, s, func() (examined int) {
		for _, entry := range servicetest.MongoDocuments(t, db.Mongo, "system.profile", bson.M{"command.aggregate": "session_records"}) {
			examined += int(entry.Lookup("keysExamined").AsInt64())
		}
		return examined
	})
}

func TestMongoMeasuresValuesWithoutReadingThem(t *testing.T) {
	t.Parallel()
	if testdb.MongoSharded() {
		t.Skip("a mongos has no profiler")
	}
	db := migrated(t, testdb.Mongo(t))
	s, u := New(db), Update{Row: Row{Key: "s"}}
	for i := range 50 {
		u.Values = append(u.Values, Value{Group: "g", Name: strconv.Itoa(i), Position: int64(i + 1), Body: []byte("x")})
	}
	require.NoError(t, s.Save(t.Context(), u))
	require.NoError(t, db.Mongo.RunCommand(t.Context(), bson.M{"profile": 2}).Err())
	_, err := s.StatValues(t.Context(), "s", "g", []string{"1", "2", "3"})
	require.NoError(t, err)
	_, _, err = s.ValuesByName(t.Context(), "s", NameQuery{Group: "g", Reverse: true, Limit: 20, MaxBytes: 2})
	require.NoError(t, err)
	var read int64
	for _, entry := range servicetest.MongoDocuments(t, db.Mongo, "system.profile", bson.M{"command.aggregate": "session_values"}) {
		read += entry.Lookup("docsExamined").AsInt64()
	}
	require.EqualValues(t, 2, read)
}

func TestRedisLoadsLittleMoreThanAPage(t *testing.T) {
	t.Parallel()
	servers := testdb.StartRedis(t, testdb.RedisSingle)
	requireCheapLists(t, seed(t, migrated(t, servers.URL()), 1000), func() int {
		stats, err := servers.Nodes[0].Do(t.Context(), "info", "commandstats").Text()
		require.NoError(t, err)
		// Loading a record asks once whether it exists.
		loads, err := strconv.Atoi(regexp.MustCompile(`cmdstat_hexists:calls=(\d+)`).FindStringSubmatch(stats)[1])
		require.NoError(t, err)
		return loads
	})
}
