package idempotency_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestMongoNamesAreFrozen(t *testing.T) {
	t.Parallel()
	l := start(t, testdb.Mongo(t))
	l.end(l.start(l.put(&pb.PutRequest{Input: "ended"}), 1).GetTurnId(), failed, "answer")
	l.put(&pb.PutRequest{Input: "scheduled", NotBefore: timestamppb.New(time.Now().Add(time.Hour))})
	servicetest.RequireFrozenMongo(t, l.url, map[string]string{
		"idempotency_entries": `._id string, .conversationId string, .inputHash string, .status string, .holderId null, .result null
			.createdAt date, .lastTouchedAt date, .expiresAt date
			ttl_expires_at (expiresAt) ttl 0, by_status_touch (status lastTouchedAt)
			.seq int64, .state int32, .size int32, .detail binary, .input binary, .turnResult binary, .revision int64, .keyExpiresAt date
			by_conv_seq (conversationId seq), by_conv_state (conversationId state seq), by_key_expiry (keyExpiresAt) partial
			.list int32, .place string, by_list_place (list place)`,
		"idempotency_heads": `._id string, .revision int64, .state binary, .checkedAt date, .firstSeq int64, .yieldAsked bool, .dueAt date
			 by_checked (checkedAt) partial, by_due (dueAt) partial`,
		"idempotency_webhooks": `by_created (createdAt), by_due (dueAt)`,
	})

	entries := func(filter bson.M) []bson.Raw {
		return servicetest.MongoDocuments(t, servicetest.Open(t, l.url).Mongo, "idempotency_entries", filter)
	}
	inAYear := time.Now().AddDate(1, 0, 0)
	require.Len(t, entries(bson.M{"status": "DONE", "expiresAt": bson.M{"$gt": inAYear}, "keyExpiresAt": bson.M{"$lt": inAYear}}), 1)
	require.Len(t, entries(bson.M{"status": "IN_FLIGHT", "expiresAt": bson.M{"$gt": inAYear}, "holderId": bson.M{"$exists": false}}), 1)
}

func TestAHeadAndItsEntryAreLoadedAtOneMoment(t *testing.T) {
	onEachBackend(t, func(t *testing.T, l ledger) {
		other := start(t, l.url)
		for range 20 {
			id := l.put(&pb.PutRequest{})
			var writer sync.WaitGroup
			writer.Go(func() { other.end(other.start(id, 1).GetTurnId(), failed, "") })
			t.Cleanup(writer.Wait)
			for ended := false; !ended && !t.Failed(); {
				view := l.find(id)
				state := view.GetEntry().GetTurn().GetState()
				require.Equal(t, state == queued, view.GetHead().GetQueued() == 1)
				require.Equal(t, state == running, view.GetHead().GetRunning() != nil)
				ended = state == failed
			}
			writer.Wait()
		}
	})
}
