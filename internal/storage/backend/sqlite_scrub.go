package backend

import (
	"context"
	"errors"
	"time"

	"github.com/grafana/dskit/backoff"
)

// Deleted text can stay in three places. secure_delete clears the space that a row frees, package sqlitevfs clears
// the copies that SQLite leaves when it moves a row, and Scrub empties the write-ahead log, which has the pages' past.

// A scrub keeps writers out while it waits for readers, so it waits briefly and tries again.
const (
	sqliteScrubPatience = "PRAGMA busy_timeout = 100"
	sqliteScrubTries    = 20
)

var errSQLiteLogInUse = errors.New("deleted text is still in the -wal file, because another process keeps a transaction open")

// Scrub removes all that has been deleted from the database's files, if they are sessiond's own. A server's are not.
func (db *DB) Scrub(ctx context.Context) error {
	if db.SQLite == nil {
		return nil
	}
	return db.SQLite.Scrub(ctx)
}

// Scrub removes all that has been deleted from the files. Concurrent calls share the work.
func (s *SQLite) Scrub(ctx context.Context) error {
	var outcome error
	if err := s.scrubs.Do(ctx, &outcome); err != nil {
		return err
	}
	return outcome
}

func (s *SQLite) scrubTogether(ctx context.Context, outcomes []*error) {
	pause := backoff.New(ctx, backoff.Config{MinBackoff: 5 * time.Millisecond, MaxBackoff: 200 * time.Millisecond, MaxRetries: sqliteScrubTries})
	err := withConn(ctx, s.writer, emptyLog)
	for ; errors.Is(err, errSQLiteLogInUse) && pause.Ongoing(); err = withConn(ctx, s.writer, emptyLog) {
		pause.Wait()
	}
	for _, outcome := range outcomes {
		*outcome = err
	}
}

func emptyLog(tx *SQLiteTx) error {
	if _, err := tx.Exec(sqliteScrubPatience); err != nil {
		return err
	}
	var busy bool
	err := tx.QueryRow("PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, new(int), new(int))
	if busy {
		err = errSQLiteLogInUse
	}
	// A cached page would bring its stale copies back to the log. The other connections drop theirs when the log changes.
	_, restoreErr := tx.Exec("PRAGMA shrink_memory; PRAGMA busy_timeout = " + sqliteBusyTimeout)
	return errors.Join(err, restoreErr)
}

// rebuildOnce rewrites a file whose free space may hold text, because it was written without those precautions.
// A user_version of 1 says that it has been done.
func rebuildOnce(tx *SQLiteTx) error {
	var done bool
	err := tx.QueryRow("SELECT user_version = 1 AND auto_vacuum = 0 FROM pragma_user_version, pragma_auto_vacuum").Scan(&done)
	if err != nil || done {
		return err
	}
	if _, err := tx.Exec("PRAGMA auto_vacuum = NONE; VACUUM; PRAGMA user_version = 1"); err != nil {
		return err
	}
	// The log is now as large as the file. If it is in use, the next scrub empties it.
	if err := emptyLog(tx); !errors.Is(err, errSQLiteLogInUse) {
		return err
	}
	return nil
}
