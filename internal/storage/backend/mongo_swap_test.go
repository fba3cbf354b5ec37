package backend_test

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestMongoSwapsAndLoadsThatShareATripKeepTheirOwnOutcomes(t *testing.T) {
	t.Parallel()
	server := testdb.StartMongo(t, 1)
	db, ctx := servicetest.Open(t, server.URL()).Mongo, t.Context()
	require.NoError(t, db.CreateCollection(ctx, "heads"))
	require.NoError(t, db.CreateCollection(ctx, "parts"))
	heads, parts := db.Use("heads"), db.Use("parts")
	const sessions = 20

	// Each round takes every head to the next revision. Head 7 may have a rival.
	revision := int64(0)
	round := func(rivals int) {
		var conflicts atomic.Int32
		var callers sync.WaitGroup
		for n := range sessions + rivals {
			id := strconv.Itoa(n)
			if n >= sessions {
				id = "7"
			}
			callers.Go(func() {
				err := heads.Swap(ctx, backend.MongoSwap{
					ID: id, Create: revision == 0, Revision: revision, Update: backend.MongoSet(bson.M{"revision": revision + 1, "name": id}),
					With: parts.Inserting([]bson.M{{"head": id}}),
				})
				if err != nil && assert.ErrorIs(t, err, cas.ErrConflict) && assert.Equal(t, "7", id) {
					conflicts.Add(1)
				}
			})
		}
		callers.Wait()
		revision++
		require.EqualValues(t, rivals, conflicts.Load())
		require.Len(t, servicetest.MongoDocuments(t, db, "parts", bson.M{}), sessions*int(revision))

		for n := range 2 * (sessions + 1) {
			callers.Go(func() {
				id, stages := strconv.Itoa(n/2), []bson.M(nil)
				var head, want struct {
					Revision int64
					Name     string
				}
				if n/2 < sessions {
					want.Revision, want.Name = revision, id
				}
				if n%2 == 1 {
					stages, want.Name = []bson.M{{"$unset": "name"}}, ""
				}
				found, now, err := heads.Load(ctx, id, &head, stages...)
				assert.NoError(t, err)
				assert.Equal(t, n/2 < sessions, found)
				assert.Equal(t, want, head)
				assert.NotZero(t, now)
			})
		}
		callers.Wait()
	}
	round(2)
	round(0)
	round(2)
	server.Fail("insert", 2, bson.M{"closeConnection": true})
	round(0)
	// The commit takes effect, and the reply says that it may not have.
	server.Fail("commitTransaction", 3, bson.M{"writeConcernError": bson.M{"code": 189, "errmsg": "stepped down"}, "errorLabels": bson.A{"RetryableWriteError"}})
	round(0)
}
