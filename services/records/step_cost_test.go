package records_test

import (
	"context"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/records"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// stepStore has only the methods that a step and a plain commit may call, and notes their use.
type stepStore struct {
	store.Store
	real  store.Store
	loads int
	saves []store.Update
}

func (s *stepStore) Load(ctx context.Context, key string, detail store.Detail) (store.Snapshot, error) {
	s.loads++
	return s.real.Load(ctx, key, detail)
}

func (s *stepStore) LoadWithValue(ctx context.Context, key, group, name string) (store.Snapshot, *store.Value, error) {
	s.loads++
	return s.real.LoadWithValue(ctx, key, group, name)
}

func (s *stepStore) Save(ctx context.Context, update store.Update) error {
	s.saves = append(s.saves, update)
	return s.real.Save(ctx, update)
}

func TestAStepIsOneLoadAndOneSaveOfItsOwnValue(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		a, counted := r.attempt(&beginRun{Durable: true}), &stepStore{real: r.store()}
		handler := records.NewHandler(servicetest.Defaults[records.Config](t), counted)
		for _, name := range numbers(100, 199) {
			_, err := handler.WriteStep(t.Context(), a.addressed(ending(name, "result")))
			require.NoError(t, err)
		}
		require.Equal(t, 100, counted.loads)
		require.Len(t, counted.saves, 100)
		first, last := counted.saves[0], counted.saves[99]
		require.Len(t, last.Values, 1)
		require.Zero(t, last.Texts)
		require.True(t, last.OnlyProgress)
		require.Less(t, len(last.Row.Protocol), len(first.Row.Protocol)+10, "only counters grow")
	})
}

func TestATurnWithoutStepsStoresNothingForThem(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.fill("s")
		require.Empty(t, r.groups("s"))
		require.NotRegexp(t, `"(run|journal|base|parent|lastPosition)"`, r.row("s").Protocol)
	})
}

// requireFlatStepCost fails if a step of a long journal takes more work than one of a short journal. work counts since the start.
// The stores' own tests check the plans of PostgreSQL and SQLite.
func requireFlatStepCost(t *testing.T, r replica, work func() int) {
	a := r.attempt(new(beginRun))
	cost := func(name string) int {
		before := work()
		a.begin(name)
		a.end(name, "result")
		return work() - before
	}
	cost("warm-up")
	early := cost("early")
	r.addSteps("s", "t1", 1000)
	require.Positive(t, early)
	require.LessOrEqual(t, cost("late"), early+10)
}

func TestMongoExaminesNoMoreForALateStep(t *testing.T) {
	t.Parallel()
	if testdb.MongoSharded() {
		t.Skip("a mongos has no profiler")
	}
	r := start(t, testdb.Mongo(t))
	db := servicetest.Open(t, r.url).Mongo
	// A profile that wrapped around would lose its count.
	require.NoError(t, db.RunCommand(t.Context(), bson.D{{Key: "create", Value: "system.profile"}, {Key: "capped", Value: true}, {Key: "size", Value: 64 << 20}}).Err())
	requireFlatStepCost(t, r, func() (examined int) {
		require.NoError(t, db.RunCommand(t.Context(), bson.M{"profile": 2}).Err())
		for _, entry := range servicetest.MongoDocuments(t, db, "system.profile", bson.M{"ns": bson.M{"$regex": `\.session_`}, "docsExamined": bson.M{"$exists": true}}) {
			examined += int(entry.Lookup("keysExamined").AsInt64() + entry.Lookup("docsExamined").AsInt64())
		}
		return examined
	})
}

func TestRedisRunsNoMoreCommandsForALateStep(t *testing.T) {
	t.Parallel()
	servers := testdb.StartRedis(t, testdb.RedisSingle)
	requireFlatStepCost(t, start(t, servers.URL()), func() (calls int) {
		stats, err := servers.Nodes[0].Do(t.Context(), "info", "commandstats").Text()
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`cmdstat_h(?:get|set):calls=(\d+)`).FindAllStringSubmatch(stats, -1) {
			count, err := strconv.Atoi(match[1])
			require.NoError(t, err)
			calls += count
		}
		return calls
	})
}
