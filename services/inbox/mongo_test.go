package inbox_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/inbox"
)

func TestMongoNamesAreFrozen(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Mongo(t), servicetest.Defaults[inbox.Config](t))
	r.deliver("queued")
	r.purge("purged", 0)
	servicetest.RequireFrozenMongo(t, r.url, map[string]string{
		"conversation_inbox": `by_conv_priority_fifo (conversationId priority deliveredAt)
			by_conv_turn (conversationId turnId), by_conv_order (conversationId priority seq)`,
		"conversation_mailboxes": `._id string, .revision int64, .generation int64, .agentKey string, .queuedAt date, .readyAt date, .expiresAt date
			by_agent_ready (agentKey readyAt) partial, by_expiry (expiresAt) partial`,
	})
}

func TestMongoLeftoversStayUntilPurged(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Mongo(t), servicetest.Defaults[inbox.Config](t))
	db := servicetest.Open(t, r.url).Mongo
	servicetest.InsertMongo(t, db, "conversation_inbox", `[
		{"conversationId": "s", "priority": 0, "deliveredAt": {"$date": "2020-01-02T01:00:00Z"}, "payload": {"userInput": "hi"}},
		{"conversationId": "other", "priority": 0, "deliveredAt": {"$date": "2020-01-02T01:00:00Z"}, "payload": {}}]`)

	r.deliver("s", "other")
	r.purge("s", 0)
	left := servicetest.MongoDocuments(t, db, "conversation_inbox", bson.M{})
	require.Len(t, left, 1)
	require.Equal(t, "other", left[0].Lookup("conversationId").StringValue())
}
