package signal_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/signal/internal/bells"
)

// A miss has every worker read all its sessions, so idle ones would pay for each write.
func TestProcessesThatShareASQLiteFileMissNoBells(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.SQLite(t))
	w := start(t, r.url).watch()
	for _, key := range []string{"a", "b", "c"} {
		r.publish("A", 1, "a write that rings nothing")
		r.ring(key)
		batch := w.next()
		require.False(t, batch.GetMissed())
		require.Len(t, batch.GetBells(), 1)
		require.Equal(t, key, batch.GetBells()[0].GetKey())
	}
}

func TestASQLiteFileKeepsFewBellsAndShowsWhenSomeAreGone(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.SQLite(t))
	db, w := r.host.DB.SQLite, start(t, r.url).watch()
	r.ring("old")
	w.keysThrough("old")
	require.NoError(t, db.Write(t.Context(), func(tx *backend.SQLiteTx) error {
		_, err := tx.Exec(`INSERT INTO conversation_signal_bell (id, sender) VALUES (?, 'other')`, 1+bells.SQLiteKept)
		return err
	}))
	w.awaitMissed()

	r.ring("new")
	w.keysThrough("new")
	var oldest int
	require.NoError(t, db.Read(t.Context(), func(tx *backend.SQLiteTx) error {
		return tx.QueryRow(`SELECT min(id) FROM conversation_signal_bell`).Scan(&oldest)
	}))
	require.Equal(t, 1+bells.SQLiteKept, oldest)
}
