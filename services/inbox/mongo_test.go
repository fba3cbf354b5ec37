package inbox_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/inbox"
)

func TestMongoNamesAreFrozen(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Mongo(t), servicetest.Defaults[inbox.Config](t))
	r.deliver("waiting", "a")
	r.hold("empty", 1, long)
	servicetest.RequireFrozenMongo(t, r.url, map[string]string{
		"conversation_inbox": `._id objectId, .conversationId string, .priority int32, .deliveredAt date, .payload.agentRef string
			by_conv_priority_fifo (conversationId priority deliveredAt)
			.turnId string, .seq int64, by_conv_turn (conversationId turnId), by_conv_order (conversationId priority seq)`,
		"conversation_mailboxes": `._id string, .revision int64, .generation int64, .agentKey string, .itemCount int32, .fence int64
			.released bool, .hiddenUntil date, .readyAt date, .expiresAt date, .savedAt date
			by_agent_ready (agentKey readyAt) partial, by_expiry (expiresAt) partial`,
	})
}

func TestMongoLeftoversStayUntilPurged(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Mongo(t), servicetest.Defaults[inbox.Config](t))
	db := servicetest.Open(t, r.url).Mongo
	servicetest.InsertMongo(t, db, "conversation_inbox", `[
		{"conversationId": "s", "priority": 0, "deliveredAt": {"$date": "2020-01-02T01:00:00Z"}, "payload": {"userInput": "hi"}},
		{"conversationId": "idle", "priority": 0, "deliveredAt": {"$date": "2020-01-02T01:00:00Z"}, "payload": {}}]`)

	r.deliverAs("s", 1, agent, &inboxv1.Item{TurnId: "later", Priority: sessionv1.Priority_PRIORITY_LATER}, &inboxv1.Item{TurnId: "$next"})
	require.Equal(t, []string{"$next", "later"}, r.queue("s"))
	require.Len(t, servicetest.MongoDocuments(t, db, "conversation_inbox", bson.M{}), 4)
	require.Len(t, servicetest.MongoDocuments(t, db, "conversation_inbox", bson.M{"turnId": "later", "priority": 2}), 1)

	r.purge("s", 1)
	r.purge("idle", 0)
	require.Empty(t, servicetest.MongoDocuments(t, db, "conversation_inbox", bson.M{}))
}
