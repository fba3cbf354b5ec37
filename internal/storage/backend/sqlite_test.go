package backend_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

const notesTable = `CREATE TABLE notes (owner INTEGER, key TEXT, body TEXT); CREATE INDEX notes_idx ON notes (owner, key);`

func write(t *testing.T, db *backend.DB, script string) {
	t.Helper()
	require.NoError(t, db.SQLite.Write(t.Context(), func(tx *backend.SQLiteTx) error {
		_, err := tx.Exec(script)
		return err
	}))
}

func read[T any](t *testing.T, db *backend.DB, query string) (result T) {
	t.Helper()
	require.NoError(t, db.SQLite.Read(t.Context(), func(tx *backend.SQLiteTx) error { return tx.QueryRow(query).Scan(&result) }))
	return result
}

// churn is a script whose rows grow and shrink, which makes SQLite move them between pages. Odd owners' text is "gone".
func churn(rows int) string {
	random := rand.New(rand.NewPCG(1, 2))
	var script strings.Builder
	for i := range rows {
		owner := random.IntN(200)
		key := strings.Repeat([]string{"kept", "gone"}[owner%2], 3)
		fmt.Fprintf(&script, "INSERT INTO notes VALUES (%d, '%s', '%[2]s');", owner, key)
		copies := random.IntN(60) + i%50/49*1000 // Some rows need overflow pages.
		fmt.Fprintf(&script, "UPDATE notes SET body = replace(hex(zeroblob(%d)), '00', key) WHERE rowid = %d;", copies, i+1-random.IntN(20))
	}
	return script.String()
}

func copiesOfGone(t *testing.T, storeURL string) int {
	return len(regexp.MustCompile("gonegone").FindAll(testdb.SQLiteBytes(t, storeURL), -1))
}

func TestScrubLeavesNoCopyOfADeletedRow(t *testing.T) {
	t.Parallel()
	storeURL := testdb.SQLite(t)
	db, other := servicetest.Open(t, storeURL), servicetest.Open(t, storeURL)
	write(t, db, notesTable+churn(2000))
	const keptText = `SELECT group_concat(key || body) FROM notes WHERE owner % 2 = 0`
	kept := read[string](t, other, keptText)
	require.NotZero(t, copiesOfGone(t, storeURL))

	// Text of the same size is replaced in place, so SQLite rewrites nothing else in its page.
	write(t, other, `UPDATE notes SET key = upper(key), body = upper(body) WHERE owner % 2 = 1`)
	require.NoError(t, other.Scrub(t.Context()))
	require.Zero(t, copiesOfGone(t, storeURL))
	for _, writer := range []*backend.DB{other, db} {
		write(t, writer, `UPDATE notes SET owner = owner + 200`)
		require.Zero(t, copiesOfGone(t, storeURL), "no cached page brings one back")
	}

	write(t, db, `DELETE FROM notes WHERE owner % 2 = 1`)
	require.NoError(t, db.Scrub(t.Context()))
	require.NotRegexp(t, "GONEGONE", string(testdb.SQLiteBytes(t, storeURL)))
	require.Equal(t, "ok", read[string](t, db, `PRAGMA integrity_check`))
	require.Equal(t, kept, read[string](t, db, keptText))
}

func TestOpeningClearsWhatAnotherProgramHasFreed(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"PRAGMA secure_delete = FAST;", "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA user_version = 1;"} {
		storeURL := testdb.SQLite(t)
		plain, err := sql.Open("sqlite", strings.TrimPrefix(storeURL, "sqlite:"))
		require.NoError(t, err)
		_, err = plain.ExecContext(t.Context(), settings+"BEGIN;"+notesTable+churn(300)+"COMMIT; DELETE FROM notes WHERE owner % 2 = 1")
		require.NoError(t, err)
		require.NoError(t, plain.Close())
		require.NotZero(t, copiesOfGone(t, storeURL))

		db := servicetest.Open(t, storeURL)
		require.Zero(t, copiesOfGone(t, storeURL))
		require.NotZero(t, read[int](t, db, `SELECT count(*) FROM notes`))
		require.Zero(t, read[int](t, db, `SELECT * FROM pragma_auto_vacuum`))
		require.Equal(t, "ok", read[string](t, db, `PRAGMA integrity_check`))

		require.NoError(t, db.SQLite.Write(t.Context(), func(tx *backend.SQLiteTx) error {
			_, err := tx.Exec(`DELETE FROM notes WHERE owner = 2`)
			return err
		}))
		rebuilds := read[int](t, db, `PRAGMA schema_version`)
		require.Equal(t, rebuilds, read[int](t, servicetest.Open(t, storeURL), `PRAGMA schema_version`), "it is done once")
	}
}

func TestScrubFailsWhileAReaderKeepsTheLog(t *testing.T) {
	t.Parallel()
	storeURL := testdb.SQLite(t)
	db, reader := servicetest.Open(t, storeURL), servicetest.Open(t, storeURL)
	write(t, db, notesTable+`INSERT INTO notes VALUES (1, '', 'gonegone')`)
	require.NoError(t, reader.SQLite.Read(t.Context(), func(tx *backend.SQLiteTx) error {
		require.NoError(t, tx.QueryRow(`SELECT body FROM notes`).Scan(new(string)))
		write(t, db, `DELETE FROM notes`)
		err := db.Scrub(t.Context())
		require.ErrorContains(t, err, "keeps a transaction open")
		require.True(t, backend.IsUnavailable(err))
		return nil
	}))
	require.NoError(t, db.Scrub(t.Context()))
	require.Zero(t, copiesOfGone(t, storeURL))
	require.NoError(t, db.SQLite.Write(t.Context(), func(tx *backend.SQLiteTx) error {
		var timeout int
		err := tx.QueryRow(`SELECT * FROM pragma_busy_timeout`).Scan(&timeout)
		require.Equal(t, 5000, timeout, "writers wait as long as before")
		return err
	}))
}

func TestOnlyTheOwnerCanReadTheFiles(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("files have no modes")
	}
	storeURL := testdb.SQLite(t)
	write(t, servicetest.Open(t, storeURL), notesTable)
	file := strings.TrimPrefix(storeURL, "sqlite:")
	files, err := filepath.Glob(file + "*")
	require.NoError(t, err)
	require.Equal(t, []string{file, file + "-shm", file + "-wal"}, files)
	for _, name := range files {
		info, err := os.Stat(name)
		require.NoError(t, err)
		require.EqualValues(t, 0o600, info.Mode().Perm(), name)
	}
}
