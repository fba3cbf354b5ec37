package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// The other databases read a head and its chunks in one snapshot.
func TestAMongoReadThatATrimOvertakesStartsAgain(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), servicetest.Open(t, testdb.Mongo(t))
	_, err := backend.Schema{Service: "signal", Files: SchemaFiles}.Migrate(ctx, db)
	require.NoError(t, err)
	s := newMongoStore(db.Mongo)

	var chunks []Chunk
	for i, turnID := range []string{"A", "gone", "A"} {
		seq := int64(i + 1)
		chunks = append(chunks, Chunk{First: seq, Last: seq, Kind: KindTurnStarted, TurnID: turnID, Offset: seq - 1, Size: 1})
	}
	tail := Chunk{First: 4, Last: 3, Offset: 3, CreatedAt: time.Now()}
	require.NoError(t, s.Save(ctx, "s", Change{Head: Head{Revision: 1, KeptSize: 3, Tail: tail}, Add: chunks}))
	stale, err := s.findHeads(ctx, "s")
	require.NoError(t, err)
	require.NoError(t, s.Save(ctx, "s", Change{Loaded: 1, Head: Head{Revision: 2, KeptSize: 1, Tail: tail}, DropFrom: 1, DropBefore: 3}))

	for _, q := range []Query{{"s", 0, ""}, {"s", 1, ""}, {"s", 1, "A"}, {"s", 1, "gone"}} {
		page, err := s.readPage(ctx, stale["s"], q, ReadLimits{Events: 10, Size: 10})
		require.NoError(t, err)
		require.EqualValues(t, 2, page.Head.Revision, "%+v", q)
	}
}
