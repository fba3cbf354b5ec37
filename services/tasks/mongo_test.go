package tasks_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestMongoNamesAreFrozen(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Mongo(t)).as("tenant")
	r.put(&sessionv1.Task{
		TaskId: "t", SessionId: "s", ExecutionId: "e", ContextId: "c", State: running, Owner: &sessionv1.Principal{Type: user, Id: "ann"},
	})
	r.must(r.transition("t", completed))
	r.lose("lost")
	servicetest.RequireFrozenMongo(t, r.url, map[string]string{"background_task": `
		._id string, .subagentName string, .description string, .state string, .outputOffset int64, .contextId string
		.owner.type string, .owner.id string, .owner.displayName string, .startTime date, .endTime date, .lastHeartbeat date
		by_state (state), by_context (contextId)
		.tenant string, .sessionId string, .generation int64, .executionId string, .revision int64
		by_tenant (tenant _id), by_session (tenant sessionId _id), by_tenant_context (tenant contextId _id)
		by_state_heartbeat (state lastHeartbeat)
		.lostInput string, .noticeDue date, by_notice_due (noticeDue) partial`,
	})
}

const foreignDocuments = `[
  {"_id": "done", "subagentName": "explore", "description": "$세션\u0000", "state": "COMPLETED", "outputOffset": {"$numberLong": "42"},
   "owner": {"type": "USER", "id": "ann", "displayName": "Ann"}, "contextId": "agent:a", "startTime": {"$date": "2020-01-02T01:00:00.123Z"},
   "endTime": {"$date": "2020-01-02T03:00:00.123Z"}, "lastHeartbeat": {"$date": "2020-01-02T02:00:00.123Z"}},
  {"_id": "silent", "subagentName": "plan", "description": "", "state": "RUNNING", "outputOffset": {"$numberLong": "0"},
   "startTime": {"$date": "2020-01-02T01:00:00.123Z"}, "lastHeartbeat": {"$date": "2020-01-02T02:00:00.123Z"}},
  {"_id": "waiting", "subagentName": "plan", "description": "d", "state": "PENDING", "outputOffset": {"$numberLong": "0"},
   "startTime": {"$date": "2020-01-02T01:00:00.123Z"}}
]`

func TestMongoTasksOfAnotherImplementationContinue(t *testing.T) {
	t.Parallel()
	url := testdb.Mongo(t)
	db := servicetest.Open(t, url).Mongo
	servicetest.InsertMongo(t, db, "background_task", foreignDocuments)
	require.NoError(t, db.RunCommand(t.Context(), bson.D{{Key: "createIndexes", Value: "background_task"}, {Key: "indexes", Value: []bson.M{
		{"name": "by_state", "key": bson.M{"state": 1}}, {"name": "by_context", "key": bson.M{"contextId": 1}},
	}}}).Err())
	r := start(t, url)

	ann := &sessionv1.Principal{Type: user, Id: "ann", DisplayName: "Ann"}
	requireSame(t, &sessionv1.Task{
		TaskId: "done", Name: "explore", Description: "$세션\x00", State: completed, OutputOffset: 42, Owner: ann,
		ContextId: "agent:a", StartedAt: longAgo(1), LastHeartbeatAt: longAgo(2), EndedAt: longAgo(3),
	}, r.must(r.find("done")))
	requireSame(t, &sessionv1.Task{TaskId: "waiting", Name: "plan", Description: "d", State: pending, StartedAt: longAgo(1)},
		r.must(r.find("waiting")))
	require.Equal(t, []string{"done", "silent", "waiting"}, r.all())
	require.Equal(t, [][]string{{"done"}}, r.pages(&tasksv1.ListRequest{ContextId: "agent:a", Owner: ann, State: completed}))
	require.Empty(t, r.as("one").all())

	r.must(r.heartbeat("waiting"))
	r.must(r.transition("waiting", killed))
	require.Equal(t, 1, r.reap(10))
	for id, state := range map[string]string{"done": "COMPLETED", "silent": "FAILED", "waiting": "KILLED"} {
		require.Len(t, servicetest.MongoDocuments(t, db, "background_task", bson.M{"_id": id, "state": state, "endTime": bson.M{"$type": "date"}}), 1, id)
	}
}
