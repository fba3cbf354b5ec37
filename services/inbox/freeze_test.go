package inbox_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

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
		"conversation_inbox_pkey (id)",
		"conversation_inbox_drain_idx (conversation_id, priority, id)",
		"conversation_mailbox.conversation_id text",
		"conversation_mailbox.revision int8",
		"conversation_mailbox.generation int8",
		"conversation_mailbox.agent_key text",
		"conversation_mailbox.queued_at timestamptz null",
		"conversation_mailbox.ready_at timestamptz null",
		"conversation_mailbox.expires_at timestamptz null",
		"conversation_mailbox_pkey (conversation_id)",
		"conversation_mailbox_ready_idx (agent_key, ready_at)",
		"conversation_mailbox_expires_at_idx (expires_at)",
	)
}

func TestPostgresLeftoversStayUntilPurged(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Postgres(t), servicetest.Defaults[inbox.Config](t))
	db := servicetest.Open(t, r.url).Postgres
	_, err := db.Exec(t.Context(), `INSERT INTO conversation_inbox (conversation_id, agent_ref, priority, payload)
		VALUES ('s', 'old', 0, '{"userInput": "hi"}'), ('other', 'old', 0, '{}')`)
	require.NoError(t, err)

	r.deliver("s", "other")
	r.purge("s", 0)
	rows, err := db.Query(t.Context(), `SELECT conversation_id FROM conversation_inbox`)
	require.NoError(t, err)
	left, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	require.Equal(t, []string{"other"}, left)
}
