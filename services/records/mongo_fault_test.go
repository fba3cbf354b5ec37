package records_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// The cases take turns, because they share one server's fail points.
func TestMongoFaults(t *testing.T) {
	t.Parallel()
	server := testdb.StartMongo(t, 1)
	r := start(t, server.URL())
	db := servicetest.Open(t, r.url).Mongo
	run := func(name string, test func(t *testing.T, r replica, key string, fence int64)) {
		t.Run(name, func(t *testing.T) {
			r := replica{t: t, rpc: r.rpc, url: r.url, direct: r.direct}
			test(t, r, name, r.claim(name))
		})
	}
	storedMessages := func(t *testing.T, key string) int {
		count, err := db.Collection("session_messages").CountDocuments(t.Context(), bson.M{"conversationId": key})
		require.NoError(t, err)
		return int(count)
	}
	const steppedDown = 189
	// The command takes effect, and the reply says that it may not have.
	doubtful := func() bson.M {
		return bson.M{"writeConcernError": bson.M{"code": steppedDown, "errmsg": "stepped down"}, "errorLabels": bson.A{"RetryableWriteError"}}
	}

	run("a write whose outcome was in doubt applies once", func(t *testing.T, r replica, key string, fence int64) {
		server.Fail("commitTransaction", 3, doubtful())
		r.write(key, fence, appending("1"))
		server.Fail("commitTransaction", 3, bson.M{"closeConnection": true})
		r.write(key, fence, appending("2"))
		server.Fail("insert", 2, bson.M{"closeConnection": true})
		r.write(key, fence, appending("3"))
		server.Fail("update", 1, doubtful())
		head := r.write(key, fence, counting(recordsv1.CounterChange_COUNTER_CHANGE_INCREMENT))
		require.Equal(t, numbers(1, 3), r.transcript(key))
		require.EqualValues(t, 1, head.GetRecord().GetCompactionFailureCount())

		server.Fail("update", 2, doubtful())
		_, err := r.rpc.Write(t.Context(), &recordsv1.WriteRequest{SessionKey: key, HolderId: holder, Fence: fence, Change: counting(recordsv1.CounterChange_COUNTER_CHANGE_INCREMENT)})
		servicetest.RequireReason(t, fault.StoreUnavailable, err)
		head = r.write(key, fence, counting(recordsv1.CounterChange_COUNTER_CHANGE_INCREMENT))
		require.EqualValues(t, 3, head.GetRecord().GetCompactionFailureCount())
	})

	run("a transaction that its process abandoned holds nobody up for long", func(t *testing.T, r replica, key string, fence int64) {
		// The blocked write takes the whole pool.
		r = start(t, r.url+"&maxPoolSize=1")
		// An append is a transaction, and a change of state is a lone write.
		for _, blocked := range []*change{appending("1"), {State: new("saved")}} {
			session, err := db.Client().StartSession()
			require.NoError(t, err)
			defer session.EndSession(t.Context())
			require.NoError(t, session.StartTransaction())
			_, err = db.Collection("session_records").UpdateByID(mongo.NewSessionContext(t.Context(), session), key, bson.M{"$set": bson.M{"agentRef": "lost"}})
			require.NoError(t, err)

			// The server itself would take at least a minute.
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second)
			defer cancel()
			res, err := r.rpc.Write(ctx, &recordsv1.WriteRequest{SessionKey: key, HolderId: holder, Fence: fence, Change: blocked})
			require.NoError(t, err)
			require.ErrorContains(t, session.CommitTransaction(t.Context()), "NoSuchTransaction")
			require.Equal(t, "chat", res.GetHead().GetRecord().GetAgent())
		}
	})

	run("a rewrite that is cut short shows and keeps no dropped message", func(t *testing.T, r replica, key string, fence int64) {
		r.write(key, fence, appending(numbers(1, 5)...))
		server.Fail("delete", 1, bson.M{"closeConnection": true})
		_, err := r.rpc.Write(t.Context(), &recordsv1.WriteRequest{SessionKey: key, HolderId: holder, Fence: fence, Change: keeping(1, "a", "b")})
		servicetest.RequireReason(t, fault.StoreUnavailable, err)
		require.Equal(t, 7, storedMessages(t, key))
		require.Len(t, servicetest.MongoDocuments(t, db, "session_records", bson.M{"_id": key, "dropping.keep": 1, "$expr": bson.M{"$eq": bson.A{"$dropping.revision", "$revision"}}}), 1)
		require.Equal(t, []string{"1", "a", "b"}, r.transcript(key))
		require.Equal(t, 3, storedMessages(t, key))
	})

	run("the largest transcript is erased across a crash", func(t *testing.T, r replica, key string, _ int64) {
		// The server copies one message, which is much quicker than sending 256 MiB past the race detector.
		const count, size = 4096, 64 << 10
		require.NoError(t, r.store().Save(t.Context(), store.Update{
			Row:    store.Row{Key: key, Stored: true, Revision: r.row(key).Revision, Protocol: fmt.Sprintf(`{"messageCount":%d,"transcriptBytes":%d}`, count, count*size)},
			Append: []store.Message{{Seq: 1, Body: bytes.Repeat([]byte("1"), size)}},
		}))
		_, err := db.Collection("session_messages").Aggregate(t.Context(), []bson.M{
			{"$match": bson.M{"conversationId": key}}, {"$limit": 1}, {"$set": bson.M{"seq": bson.M{"$range": bson.A{2, count + 1}}}}, {"$unwind": "$seq"},
			{"$set": bson.M{"_id": "$$REMOVE", "offset": bson.M{"$multiply": bson.A{bson.M{"$subtract": bson.A{"$seq", 1}}, int64(size)}}}},
			{"$merge": bson.M{"into": "session_messages", "whenMatched": "fail"}},
		})
		require.NoError(t, err)

		server.Fail("delete", 1, bson.M{"closeConnection": true})
		_, err = r.rpc.Erase(t.Context(), &recordsv1.EraseRequest{SessionKey: key})
		servicetest.RequireReason(t, fault.StoreUnavailable, err)
		server.Stop()
		server.Start()
		require.Equal(t, count, storedMessages(t, key))

		start(t, r.url).erase(key, 0)
		require.Zero(t, storedMessages(t, key))
	})
}
