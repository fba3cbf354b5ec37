package inbox_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/inbox"
)

func TestPostgresNamesAreFrozen(t *testing.T) {
	t.Parallel()
	servicetest.RequireFrozenPostgres(t, inbox.Define(inbox.Config{}),
		"conversation_inbox.id int8",
		"conversation_inbox.conversation_id text",
		"conversation_inbox.agent_ref text",
		"conversation_inbox.priority int2",
		"conversation_inbox.payload jsonb",
		"conversation_inbox.delivered_at timestamptz",
		"conversation_inbox.turn_id text null",
		"conversation_inbox.seq int8 null",
		"conversation_inbox_pkey (id)",
		"conversation_inbox_drain_idx (conversation_id, priority, id)",
		`conversation_inbox_turn_idx (conversation_id COLLATE "C", turn_id)`,
		"conversation_inbox_order_idx (conversation_id, priority, seq)",
		"conversation_mailbox.conversation_id text",
		"conversation_mailbox.revision int8",
		"conversation_mailbox.generation int8",
		"conversation_mailbox.agent_key text",
		"conversation_mailbox.item_count int4",
		"conversation_mailbox.fence int8",
		"conversation_mailbox.released bool",
		"conversation_mailbox.hidden_until timestamptz null",
		"conversation_mailbox.ready_at timestamptz null",
		"conversation_mailbox.expires_at timestamptz null",
		"conversation_mailbox_pkey (conversation_id)",
		"conversation_mailbox_ready_idx (agent_key, ready_at)",
		"conversation_mailbox_expires_at_idx (expires_at)",
	)
}

func TestPostgresRowsAreFrozenAndLeftoversStayUntilPurged(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Postgres(t), servicetest.Defaults[inbox.Config](t))
	db := servicetest.Open(t, r.url).Postgres
	stored := func() []string {
		rows, err := db.Query(t.Context(), `SELECT concat_ws(' ', conversation_id, agent_ref, priority, payload, turn_id) FROM conversation_inbox`)
		require.NoError(t, err)
		found, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(t, err)
		return found
	}
	_, err := db.Exec(t.Context(), `INSERT INTO conversation_inbox (conversation_id, agent_ref, priority, payload)
		VALUES ('s', 'old', 0, '{"userInput": "hi"}'), ('idle', 'old', 0, '{}')`)
	require.NoError(t, err)

	r.deliverAs("s", 1, agent,
		&inboxv1.Item{TurnId: "now", Priority: sessionv1.Priority_PRIORITY_NOW},
		&inboxv1.Item{TurnId: "next"},
		&inboxv1.Item{TurnId: "later", Priority: sessionv1.Priority_PRIORITY_LATER})
	require.Equal(t, []string{"now", "next", "later"}, r.queue("s"))
	require.ElementsMatch(t, []string{
		`s old 0 {"userInput": "hi"}`, "idle old 0 {}", "s agent 0 {} now", "s agent 1 {} next", "s agent 2 {} later",
	}, stored())

	r.purge("s", 1)
	r.purge("idle", 0)
	require.Empty(t, stored())
}
