package backend

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/grafana/dskit/backoff"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"aimon.example/sessiond.git/internal/storage/batch"
	"aimon.example/sessiond.git/internal/storage/sqlitevfs"
)

const (
	sqliteMemory      = ":memory:"
	sqliteReaders     = 4
	sqliteBusyTimeout = "5000"
)

var sqliteParameters = url.Values{
	"vfs": {sqlitevfs.Name},
	"_pragma": {
		"busy_timeout(" + sqliteBusyTimeout + ")", "journal_mode(WAL)", "synchronous(FULL)", "secure_delete(ON)",
		fmt.Sprintf("max_page_count(%d)", sqlitevfs.MaxPages),
	},
}.Encode()

// SQLite is an embedded database. Several processes on one machine may share its file.
type SQLite struct {
	db *sql.DB
	// One writing connection makes writers queue here, in order, instead of polling SQLite's lock.
	writer, readers chan *sqliteConn
	conns           []*sqliteConn
	writes          *batch.Group[*sqliteWrite]
	scrubs          *batch.Group[*error]
}

func openSQLite(ctx context.Context, location URL) (*SQLite, error) {
	name, readers, err := sqliteName(location)
	if err != nil {
		return nil, err
	}
	if err := sqlitevfs.Register(); err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", name)
	if err != nil {
		return nil, err
	}
	s := &SQLite{db: db, writer: make(chan *sqliteConn, 1), readers: make(chan *sqliteConn, readers)}
	s.writes = batch.NewGroup(batch.Limits{Items: sqliteBatchItems, Patience: time.Second, Lanes: 1}, s.commitTogether)
	s.scrubs = batch.NewGroup(batch.Limits{Items: sqliteBatchItems, Patience: time.Second, Lanes: 1}, s.scrubTogether)
	if readers == 0 {
		s.readers = s.writer
	}
	for len(s.conns) <= readers {
		conn, err := connectSQLite(ctx, db)
		if err != nil {
			return nil, errors.Join(err, s.close())
		}
		s.conns = append(s.conns, conn)
	}
	s.writer <- s.conns[0]
	for _, conn := range s.conns[1:] {
		s.readers <- conn
	}
	err = withConn(ctx, s.writer, rebuildOnce)
	for sqliteCode(err) == sqlitelib.SQLITE_BUSY && ctx.Err() == nil { // Another process is at it.
		err = withConn(ctx, s.writer, rebuildOnce)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("rebuild the file without its deleted text: %w", err), s.close())
	}
	return s, nil
}

// sqliteName returns the driver's name for the database, and how many readers it can have.
func sqliteName(location URL) (name string, readers int, err error) {
	file := strings.TrimPrefix(strings.TrimPrefix(location.raw, "sqlite:"), "//")
	switch {
	case file == sqliteMemory:
		return file, 0, nil // Each connection would get a database of its own.
	case file == "":
		return "", 0, errors.New("the URL names no file")
	case strings.Contains(file, "?"):
		return "", 0, errors.New("a SQLite URL takes no parameters")
	}
	if file, err = filepath.Abs(file); err != nil {
		return "", 0, err
	}
	// SQLite would make the file readable by everyone, and it holds conversations. An existing file
	// is not opened here, because closing it would drop every POSIX lock that this process has on it.
	created, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = created.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return "", 0, err
	}
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(file), RawQuery: sqliteParameters}).String(), sqliteReaders, nil
}

// connectSQLite retries, because the busy timeout does not cover two processes switching a new file to WAL.
func connectSQLite(ctx context.Context, db *sql.DB) (*sqliteConn, error) {
	pause := backoff.New(ctx, backoff.Config{MinBackoff: 10 * time.Millisecond, MaxBackoff: 200 * time.Millisecond, MaxRetries: 30})
	for ; ; pause.Wait() {
		conn, err := db.Conn(ctx)
		if err == nil {
			return &sqliteConn{conn: conn, prepared: map[string]*sql.Stmt{}}, nil
		}
		if sqliteCode(err) != sqlitelib.SQLITE_BUSY || !pause.Ongoing() {
			return nil, err
		}
	}
}

// Read runs fn on one snapshot. It must not write, or call Read or Write.
func (s *SQLite) Read(ctx context.Context, fn func(*SQLiteTx) error) error {
	return transact(ctx, s.readers, "BEGIN", fn)
}

func (s *SQLite) ping(ctx context.Context) error {
	return s.Read(ctx, func(tx *SQLiteTx) error { return tx.QueryRow("PRAGMA schema_version").Scan(new(int64)) })
}

func (s *SQLite) connections() (inUse, limit int) {
	idle := len(s.writer)
	if s.readers != s.writer {
		idle += len(s.readers)
	}
	return len(s.conns) - idle, len(s.conns)
}

func (s *SQLite) close() error {
	var errs []error
	for _, conn := range s.conns {
		errs = append(errs, conn.close())
	}
	return errors.Join(append(errs, s.db.Close())...)
}

func (s *SQLite) installed(ctx context.Context, service string) (have installedSchema, err error) {
	err = s.Write(ctx, func(tx *SQLiteTx) error {
		if _, err := tx.Exec(schemaTable); err != nil {
			return err
		}
		return tx.QueryRow(`SELECT coalesce(max(version), 0), coalesce(max(oldest_reader), 0) FROM sessiond_schema WHERE service = ?`,
			service).Scan(&have.version, &have.oldestReader)
	})
	return have, err
}

func sqliteScript(step migration) string { return schemaTable + step.script + recordVersion(step) }

func (s *SQLite) apply(ctx context.Context, step migration) (applied bool, err error) {
	err = s.Write(ctx, func(tx *SQLiteTx) error {
		err := tx.QueryRow(`SELECT NOT EXISTS (SELECT 1 FROM sessiond_schema WHERE service = ? AND version >= ?)`,
			step.service, step.version).Scan(&applied)
		if err != nil || !applied {
			return err
		}
		_, err = tx.Exec(sqliteScript(step))
		return err
	})
	return applied, err
}

// sqliteCode returns the primary result code, which is the low byte of the extended one.
func sqliteCode(err error) int {
	if sqliteErr, ok := errors.AsType[*sqlite.Error](err); ok {
		return sqliteErr.Code() & 0xff
	}
	return sqlitelib.SQLITE_OK
}

func sqliteUnavailable(err error) bool {
	switch sqliteCode(err) {
	case sqlitelib.SQLITE_BUSY, sqlitelib.SQLITE_FULL, sqlitelib.SQLITE_IOERR, sqlitelib.SQLITE_NOMEM,
		sqlitelib.SQLITE_CANTOPEN, sqlitelib.SQLITE_READONLY, sqlitelib.SQLITE_PROTOCOL:
		return true
	}
	return errors.Is(err, errSQLiteLogInUse)
}
