package tasks_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/tasks"
)

func TestRedisKeysAreFrozen(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.StartRedis(t, testdb.RedisSingle).URL())
	db := servicetest.Open(t, r.url).Redis
	r.generation = 2
	r.put(&sessionv1.Task{TaskId: "index", SessionId: "s", State: running})
	r.put(&sessionv1.Task{
		TaskId: "t", SessionId: "s", ExecutionId: "e", ContextId: "c", State: killed, OutputOffset: 42, Name: "n", Description: "d",
		Owner: &sessionv1.Principal{Type: user, Id: "ann", DisplayName: "Ann"}, StartedAt: longAgo(1), LastHeartbeatAt: longAgo(2), EndedAt: longAgo(3),
	})
	servicetest.RequireFrozenRedis(t, db, map[string]string{
		"schema:tasks":                        "hash",
		"subagent:task:t":                     "string",
		"subagent:task-meta:{7596}:t":         "hash",
		"subagent:task-index:{41271}":         "zset",
		"subagent:task-escaped:{41602}:index": "string",
		"subagent:task-meta:{41602}:index":    "hash",
		"subagent:task-heartbeats:{41271}":    "zset",
	})
	servicetest.RequireRedisFields(t, db, "subagent:task-meta:{7596}:t", "revision", "listing")
	require.Equal(t, `{"taskId":"t","subagentName":"n","description":"d","state":"KILLED","outputOffset":42,`+
		`"owner":{"type":"USER","id":"ann","displayName":"Ann"},"contextId":"c","startTime":"2020-01-02T01:00:00.123Z",`+
		`"endTime":"2020-01-02T03:00:00.123Z","lastHeartbeat":"2020-01-02T02:00:00.123Z","sessionId":"s","generation":2,"executionId":"e"}`,
		db.Get(t.Context(), "aimon:subagent:task:t").Val())

	r.lose("index")
	require.EqualValues(t, 1, db.ZCard(t.Context(), "aimon:subagent:task-notices:{41271}").Val())
	require.Regexp(t, `,"lostInput":"index is lost","noticeDue":"[^"]+Z"}$`, db.Get(t.Context(), "aimon:subagent:task-escaped:{41602}:index").Val())

	r.erase("s", 2)
	servicetest.RequireFrozenRedis(t, db, map[string]string{"schema:tasks": "hash"})
}

func TestRedisTasksOfAnotherImplementationContinue(t *testing.T) {
	t.Parallel()
	for name, ids := range map[string][]string{
		"with the set of ids":      {"%", "a ", "a}b{c", "fence:a", "{a}", "{}", "세션"},
		"with a task in its place": {"a", "index"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := testdb.Redis(t)
			db := servicetest.Open(t, url)
			key := func(id string) string { return db.Redis.Key("subagent:task:" + id) }
			set := func(id, rest string) {
				require.NoError(t, db.Redis.Set(t.Context(), key(id), fmt.Sprintf(`{"taskId":%q,%s`, id, rest), 0).Err())
			}
			require.NoError(t, db.Redis.SAdd(t.Context(), key("index"), ids).Err())
			set("broken", `"state":`)
			set("silent", `"subagentName":"plan","description":"","state":"RUNNING","outputOffset":0,"startTime":"2020-01-02T01:00:00Z",`+
				`"lastHeartbeat":"2020-01-02T02:00:00.123456789Z","future":{"a":1.10}}`)
			for _, id := range ids {
				set(id, `"subagentName":"explore","description":"세션 \u0000","state":"PENDING","outputOffset":9007199254740993,`+
					`"owner":{"type":"USER","id":"ann","displayName":"Ann"},"contextId":"agent:a","startTime":"2020-01-02T01:00:00.123Z"}`)
			}
			r := start(t, url)
			require.NoError(t, db.Redis.Del(t.Context(), db.Redis.Key("schema:tasks")).Err())
			applied, err := tasks.Define(tasks.Config{}).Schema.Migrate(t.Context(), db)
			require.NoError(t, err)
			require.Equal(t, 3, applied)

			ann := &sessionv1.Principal{Type: user, Id: "ann", DisplayName: "Ann"}
			require.ElementsMatch(t, append([]string{"silent"}, ids...), r.all())
			require.Equal(t, ids, slices.Concat(r.pages(&tasksv1.ListRequest{ContextId: "agent:a", Owner: ann, State: pending, Limit: 2})...))
			require.Empty(t, r.as("one").all())
			for _, id := range ids {
				requireSame(t, &sessionv1.Task{
					TaskId: id, Name: "explore", Description: "세션 \x00", State: pending, OutputOffset: 1<<53 + 1, Owner: ann,
					ContextId: "agent:a", StartedAt: longAgo(1),
				}, r.must(r.find(id)))
				r.must(r.heartbeat(id))
				require.Equal(t, running, r.must(r.transition(id, running)).GetState())
			}

			require.Equal(t, 1, r.reap(10))
			stored := db.Redis.Get(t.Context(), key("silent")).Val()
			require.True(t, strings.Contains(stored, `"state":"FAILED"`) && strings.Contains(stored, `"future":{"a":1.10}`), stored)
			_, err = r.find("broken")
			servicetest.RequireReason(t, fault.UnknownFormat, err)
			r.remove("broken")
			_, err = r.find("broken")
			servicetest.RequireReason(t, fault.TaskNotFound, err)
		})
	}
}
