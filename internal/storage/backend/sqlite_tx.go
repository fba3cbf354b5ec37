package backend

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// sqliteConn is a connection and the statements prepared on it.
//
// Statements run without the caller's context. They are short, and the driver
// discards an interrupted connection, which would lose an in-memory database.
type sqliteConn struct {
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
}

func (c *sqliteConn) prepare(query string) (*sql.Stmt, error) {
	if stmt, ok := c.prepared[query]; ok {
		return stmt, nil
	}
	stmt, err := c.conn.PrepareContext(context.Background(), query)
	if err == nil {
		c.prepared[query] = stmt
	}
	return stmt, err
}

func (c *sqliteConn) close() error {
	var errs []error
	for _, stmt := range c.prepared {
		errs = append(errs, stmt.Close())
	}
	return errors.Join(append(errs, c.conn.Close())...)
}

// A SQLiteTx is an open transaction. Its statements stay prepared, so a
// query's text must come from a small fixed set.
type SQLiteTx struct {
	// Now is the database's clock when the transaction began. Stores keep times as Unix microseconds.
	Now time.Time

	conn *sqliteConn
}

// withConn lends fn a connection, outside any transaction.
func withConn(ctx context.Context, pool chan *sqliteConn, fn func(*SQLiteTx) error) error {
	tx := new(SQLiteTx)
	select {
	case tx.conn = <-pool:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { pool <- tx.conn }()
	return fn(tx)
}

func transact(ctx context.Context, pool chan *sqliteConn, begin string, fn func(*SQLiteTx) error) error {
	return withConn(ctx, pool, func(tx *SQLiteTx) error {
		committed := false
		defer func() {
			if !committed {
				_, _ = tx.Exec("ROLLBACK") // It fails only if SQLite has rolled back already.
			}
		}()

		if _, err := tx.Exec(begin); err != nil {
			return err
		}
		tx.Now = time.Now().Truncate(time.Microsecond)
		if err := fn(tx); err != nil {
			return err
		}
		_, err := tx.Exec("COMMIT")
		committed = err == nil
		return err
	})
}

// Exec runs a statement, and returns how many rows it changed.
func (tx *SQLiteTx) Exec(query string, args ...any) (int64, error) {
	stmt, err := tx.conn.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// A Row is one row of a result. Rows of pgx fit it too.
type Row interface{ Scan(dest ...any) error }

type failedRow struct{ err error }

func (r failedRow) Scan(...any) error { return r.err }

// QueryRow runs a query for one row. If there is none, Scan returns sql.ErrNoRows.
func (tx *SQLiteTx) QueryRow(query string, args ...any) Row {
	stmt, err := tx.conn.prepare(query)
	if err != nil {
		return failedRow{err}
	}
	return stmt.QueryRow(args...)
}

// Query runs a query, and calls each for every row.
func (tx *SQLiteTx) Query(each func(Row) error, query string, args ...any) error {
	stmt, err := tx.conn.prepare(query)
	if err != nil {
		return err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
