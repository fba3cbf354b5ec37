package signal_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/signal"
	"aimon.example/sessiond.git/services/signal/internal/bells"
	"aimon.example/sessiond.git/services/signal/internal/store"
)

func TestPostgresNamesAreFrozen(t *testing.T) {
	t.Parallel()
	require.Equal(t, "conversation_signal_doorbell", bells.PostgresChannel)
	servicetest.RequireFrozenPostgres(t, signal.Define(signal.Config{}),
		"conversation_signal.id int8",
		"conversation_signal.conversation_id text",
		"conversation_signal.kind text",
		"conversation_signal.origin_node_id text",
		"conversation_signal.payload jsonb",
		"conversation_signal.created_at timestamptz",
		"conversation_signal.seq int8 null",
		"conversation_signal.generation int8 null",
		"conversation_signal.byte_offset int8 null",
		"conversation_signal.byte_size int8 null",
		"conversation_signal.attempt int4 null",
		"conversation_signal.releases bool null",
		"conversation_signal.turn_id text null",
		"conversation_signal.body bytea null",
		"conversation_signal_pkey (id)",
		"conversation_signal_fetch_idx (conversation_id, id)",
		"conversation_signal_created_at_idx (created_at)",
		"conversation_signal_seq_idx (conversation_id, seq)",
		"conversation_signal_turn_idx (conversation_id, turn_id, seq)",
		"conversation_signal_head.conversation_id text",
		"conversation_signal_head.revision int8",
		"conversation_signal_head.released_at timestamptz null",
		"conversation_signal_head.state jsonb",
		"conversation_signal_head_pkey (conversation_id)",
		"conversation_signal_head_released_at_idx (released_at)",
		"conversation_stream.conversation_id text",
		"conversation_stream.state text",
		"conversation_stream.turn_id text",
		"conversation_stream.attempt int4",
		"conversation_stream.generation int8",
		"conversation_stream.released_at timestamptz null",
		"conversation_stream.run_key int8",
		"conversation_stream.run_base int8",
		"conversation_stream.tail_first int8",
		"conversation_stream.tail_offset int8",
		"conversation_stream.revision int8",
		"conversation_stream.run_next int8",
		"conversation_stream.kept_size int8",
		"conversation_stream.tail_last int8",
		"conversation_stream.last_event_at timestamptz",
		"conversation_stream.tail_size int4",
		"conversation_stream.tail bytea",
		"conversation_stream_pkey (conversation_id)",
		"conversation_stream_released_at_idx (released_at)",
		"conversation_stream_chunk.first_seq int8",
		"conversation_stream_chunk.last_seq int8",
		"conversation_stream_chunk.generation int8",
		"conversation_stream_chunk.byte_offset int8",
		"conversation_stream_chunk.byte_size int8",
		"conversation_stream_chunk.created_at timestamptz",
		"conversation_stream_chunk.attempt int4",
		"conversation_stream_chunk.releases bool",
		"conversation_stream_chunk.conversation_id text",
		"conversation_stream_chunk.kind text",
		"conversation_stream_chunk.turn_id text",
		"conversation_stream_chunk.body bytea null",
		"conversation_stream_chunk_pkey (conversation_id, last_seq)",
		"conversation_stream_chunk_turn_idx (conversation_id, turn_id, last_seq)",
	)
}

func TestEventKindsAreFrozen(t *testing.T) {
	t.Parallel()
	require.Equal(t,
		[]store.Kind{"TURN_STARTED", "EVENT", "EVENTS", "TURN_RESULT", "EVICT"},
		[]store.Kind{store.KindTurnStarted, store.KindData, store.KindPacked, store.KindTurnResult, store.KindEvict})
}

func TestPackedBodiesAreFrozen(t *testing.T) {
	t.Parallel()
	require.Equal(t, "\x05third\x00\x05first", string(store.Pack([]string{"first", "", "third"})))
}
