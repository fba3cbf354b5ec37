package signal_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/signal/internal/store"
)

func TestPostgresMigrationMovesEventsAndSparesForeignRows(t *testing.T) {
	t.Parallel()
	db := start(t, testdb.Postgres(t)).host.DB.Postgres
	script, err := store.SchemaFiles.ReadFile("schema/postgres/003_chunks.breaking.sql")
	require.NoError(t, err)
	exec := func(sql string) {
		_, err := db.Exec(t.Context(), sql)
		require.NoError(t, err)
	}
	for foreign := range 2 {
		exec(`DROP TABLE conversation_stream, conversation_stream_chunk;
			INSERT INTO conversation_signal_head VALUES ('s', 1, NULL, '{}');
			INSERT INTO conversation_signal (conversation_id, kind, origin_node_id, payload, seq, generation, byte_offset, byte_size, attempt, releases, turn_id)
			SELECT 's', 'kind', '', '{}', seq, 0, 0, 0, 1, false, 'A' FROM generate_series(1, 3) AS seq`)
		if foreign > 0 {
			exec(`INSERT INTO conversation_signal (conversation_id, kind, origin_node_id, payload) VALUES ('s', 'kind', '', '{}')`)
		}
		for range 2 {
			exec(string(script))
			var counts []int
			require.NoError(t, db.QueryRow(t.Context(), `SELECT ARRAY[
				(SELECT count(*) FROM conversation_stream), (SELECT count(*) FROM conversation_stream_chunk),
				(SELECT count(*) FROM conversation_signal_head), (SELECT count(*) FROM conversation_signal)]`).Scan(&counts))
			require.Equal(t, []int{1, 3, 0, foreign}, counts)
		}
	}
}
