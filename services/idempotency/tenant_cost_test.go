package idempotency_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/idempotency"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// A tally is a real store that counts what a listing gets from it.
type tally struct {
	store.Store
	places, heads, entries int
}

func (s *tally) Places(ctx context.Context, query store.PlaceQuery) ([]string, bool, error) {
	places, more, err := s.Store.Places(ctx, query)
	s.places += len(places)
	return places, more, err
}

func (s *tally) Heads(ctx context.Context, sessionKeys []string) (map[string][]byte, error) {
	s.heads += len(sessionKeys)
	return s.Store.Heads(ctx, sessionKeys)
}

func (s *tally) EntriesAt(ctx context.Context, places []store.Place, texts bool) ([]*store.Entry, error) {
	s.entries += len(places)
	return s.Store.EntriesAt(ctx, places, texts)
}

func TestAListingReadsItsPageAndAFilterWalksOnlySoFar(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		db := servicetest.Open(t, l.url)
		seeding{turns: 6000, inFirstSession: 4000}.into(t, db)
		list := func(req *pb.ListTenantRequest) (*pb.ListTenantResponse, []int) {
			counted := &tally{Store: store.New(db)}
			page, err := idempotency.NewHandler(idempotency.Config{}, counted).ListTenant(t.Context(), req)
			require.NoError(t, err)
			return page, []int{counted.places, counted.heads, counted.entries}
		}
		for _, req := range []*pb.ListTenantRequest{{State: failed, Limit: 10}, {Waiting: true, Limit: 10}, {Limit: 1000}} {
			req.Brief = true
			page, read := list(req)
			count := int(req.GetLimit())
			require.Len(t, page.GetTurns(), count)
			require.Equal(t, []int{count, count, count}, read)
		}

		req := &pb.ListTenantRequest{Owner: "nobody", Limit: 100}
		page, read := list(req)
		require.Empty(t, page.GetTurns())
		require.Less(t, read[0], 6000)
		require.Zero(t, read[2])
		walked := read[0]
		req.After = page.GetNext()
		page, read = list(req)
		require.Empty(t, page.GetNext())
		require.Equal(t, 6000, walked+read[0])
	})
}

func TestMongoExaminesLittleMoreThanAPageOfTurns(t *testing.T) {
	t.Parallel()
	if testdb.MongoSharded() {
		t.Skip("a mongos has no profiler")
	}
	l := start(t, testdb.Mongo(t))
	db := servicetest.Open(t, l.url)
	seeding{turns: 1000, inFirstSession: 995}.into(t, db)
	require.NoError(t, db.Mongo.RunCommand(t.Context(), bson.M{"profile": 2}).Err())
	for _, req := range []*pb.ListTenantRequest{{State: failed}, {State: suspended}, {}} {
		req.Limit = 10
		require.Len(t, l.tenantPage(req).GetTurns(), 10)
	}
	require.NoError(t, db.Mongo.RunCommand(t.Context(), bson.M{"profile": 0}).Err())

	var operations []struct{ KeysExamined, DocsExamined int }
	cursor, err := db.Mongo.Client().Database(db.Mongo.Name()).Collection("system.profile").Find(t.Context(), bson.M{"command.aggregate": bson.M{"$type": "string"}})
	require.NoError(t, err)
	require.NoError(t, cursor.All(t.Context(), &operations))
	require.GreaterOrEqual(t, len(operations), 3*4)
	for _, operation := range operations {
		require.LessOrEqual(t, operation.KeysExamined, 25)
		require.LessOrEqual(t, operation.DocsExamined, 10)
	}
}
