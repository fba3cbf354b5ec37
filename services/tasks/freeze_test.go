package tasks_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/tasks"
)

func TestPostgresNamesAreFrozen(t *testing.T) {
	t.Parallel()
	servicetest.RequireFrozenPostgres(t, tasks.Define(tasks.Config{}),
		"background_task.task_id text",
		"background_task.subagent_name text",
		"background_task.description text",
		"background_task.state text",
		"background_task.start_time timestamptz",
		"background_task.end_time timestamptz null",
		"background_task.output_offset int8",
		"background_task.owner_type text null",
		"background_task.owner_id text null",
		"background_task.owner_display_name text null",
		"background_task.context_id text null",
		"background_task.last_heartbeat timestamptz null",
		"background_task.tenant text",
		"background_task.session_id text null",
		"background_task.generation int8",
		"background_task.execution_id text null",
		"background_task.revision int8",
		"background_task.subagent_name_exact bytea null",
		"background_task.description_exact bytea null",
		"background_task.owner_display_name_exact bytea null",
		"background_task.lost_input bytea null",
		"background_task.notice_due timestamptz null",
		"background_task_pkey (task_id)",
		"background_task_state_idx (state)",
		"background_task_context_idx (context_id)",
		`background_task_tenant_idx (tenant, task_id COLLATE "C")`,
		`background_task_session_idx (tenant, session_id, task_id COLLATE "C")`,
		`background_task_tenant_context_idx (tenant, context_id, task_id COLLATE "C")`,
		"background_task_heartbeat_idx (last_heartbeat)",
		"background_task_notice_idx (notice_due)",
	)
}

const foreignTable = `
CREATE TABLE background_task (
  task_id text PRIMARY KEY, subagent_name text NOT NULL, description text NOT NULL, state text NOT NULL,
  start_time timestamptz NOT NULL, end_time timestamptz, output_offset bigint NOT NULL DEFAULT 0,
  owner_type text, owner_id text, owner_display_name text, context_id text, last_heartbeat timestamptz);
CREATE INDEX background_task_state_idx ON background_task (state);
CREATE INDEX background_task_context_idx ON background_task (context_id);
INSERT INTO background_task VALUES
  ('done', 'explore', '세션 \x41', 'COMPLETED', '2020-01-02T01:00:00.123Z', '2020-01-02T03:00:00.123Z', 42,
   'USER', 'ann', 'Ann', 'agent:a', '2020-01-02T02:00:00.123Z'),
  ('silent', 'plan', '', 'RUNNING', '2020-01-02T01:00:00.123Z', NULL, 0, NULL, NULL, NULL, NULL, '2020-01-02T02:00:00.123Z');`

func TestPostgresTasksOfAnotherImplementationContinue(t *testing.T) {
	t.Parallel()
	url := testdb.Postgres(t)
	db := servicetest.Open(t, url).Postgres
	exec := func(script string) {
		_, err := db.Exec(t.Context(), script)
		require.NoError(t, err)
	}
	exec(foreignTable)
	r := start(t, url)
	var again strings.Builder
	require.NoError(t, tasks.Define(tasks.Config{}).Schema.Print(&again, servicetest.Open(t, url).URL()))
	exec(again.String())
	exec(`INSERT INTO background_task (task_id, subagent_name, description, state, start_time)
		VALUES ('waiting', 'plan', 'd', 'PENDING', '2020-01-02T01:00:00.123Z')`)

	ann := &sessionv1.Principal{Type: user, Id: "ann", DisplayName: "Ann"}
	requireSame(t, &sessionv1.Task{
		TaskId: "done", Name: "explore", Description: `세션 \x41`, State: completed, OutputOffset: 42, Owner: ann,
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
	r.put(&sessionv1.Task{TaskId: "done", Description: "a\x00b", Owner: &sessionv1.Principal{Type: group, Id: "g", DisplayName: "G"}})
	rows, err := db.Query(t.Context(), `SELECT concat_ws('|', task_id, state, description, owner_type, owner_id, owner_display_name, context_id,
		num_nonnulls(subagent_name_exact, description_exact, owner_display_name_exact)) FROM background_task`)
	require.NoError(t, err)
	stored, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"done|PENDING|a\uFFFDb|GROUP|g|G|1", "silent|FAILED||0", "waiting|KILLED|d|0"}, stored)

	exec(`UPDATE background_task SET state = 'PAUSED' WHERE task_id = 'done'`)
	_, err = r.find("done")
	servicetest.RequireReason(t, fault.UnknownFormat, err)
	require.ErrorContains(t, err, "PAUSED")
}
