package backend

import (
	"cmp"
	"context"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// postgresLastStatement ends every transaction that has no guard. Its snapshot holds all that the statements before it could see.
const postgresLastStatement = `SELECT ` + postgresWaitForDisk + `, ` + postgresUnfitSetting + `, ` + postgresSnapshot

// A postgresTx is a transaction that is sent whole, in one round trip. The next of its results is that of the caller's first statement.
type postgresTx struct {
	pgx.BatchResults
	db *Postgres
	// conn is nil if none could be had.
	conn *pgxpool.Conn
	// writesLog means that the transaction writes to the log if it has an id.
	writesLog              bool
	guarded                bool
	unfitSetting, snapshot string
}

// send starts a transaction of the statements that queue adds. The caller must call end.
func (p *Postgres) send(ctx context.Context, queue func(*pgx.Batch)) *postgresTx {
	tx := &postgresTx{db: p, writesLog: p.hasStandby.Load()}
	return tx.send(ctx, func(batch *pgx.Batch) {
		queue(batch)
		if tx.writesLog {
			batch.Queue(postgresWriteLogIfWriting)
		}
		batch.Queue(postgresLastStatement).QueryRow(func(row pgx.Row) error { return row.Scan(nil, &tx.unfitSetting, &tx.snapshot) })
	})
}

// sendGuarded is send for statements of which the first is guarded.
func (p *Postgres) sendGuarded(ctx context.Context, queue func(*pgx.Batch)) *postgresTx {
	return (&postgresTx{db: p, guarded: true}).send(ctx, queue)
}

func (tx *postgresTx) send(ctx context.Context, queue func(*pgx.Batch)) *postgresTx {
	p, batch := tx.db, new(pgx.Batch)
	for _, statement := range p.firstStatements {
		batch.Queue(statement)
	}
	queue(batch)

	var err error
	if tx.conn, err = p.pool.Acquire(ctx); err != nil {
		tx.BatchResults = pgx.FailedBatchResults(new(pgx.Batch), err)
		return tx
	}
	delete(tx.conn.Conn().PgConn().CustomData(), waitCancelled)
	tx.BatchResults = tx.conn.SendBatch(ctx, batch)
	for range p.firstStatements {
		_, _ = tx.Exec() // Its error is also that of every later result.
	}
	return tx
}

// end waits for the commit, and gives back the connection. The results count only after awaitStandby(seen).
func (tx *postgresTx) end() (seen *snapshot, err error) {
	err = tx.Close()
	if tx.conn == nil {
		return nil, err
	}
	_, cancelled := tx.conn.Conn().PgConn().CustomData()[waitCancelled]
	tx.conn.Release()
	if err != nil || tx.guarded {
		return nil, err
	}
	tx.db.guardSuffices.Store(tx.unfitSetting == "" && tx.snapshot == "")
	if err := unfitSettings[tx.unfitSetting]; err != nil {
		return nil, err
	}
	if tx.db.hasStandby.Store(tx.snapshot != ""); tx.snapshot == "" {
		return nil, nil
	}
	seen, hasID, err := parseSnapshot(tx.snapshot)
	if hasID && tx.writesLog && !cancelled {
		tx.db.confirmed.add(seen)
	}
	return seen, err
}

func (tx *postgresTx) endAndAwaitStandby(ctx context.Context) error {
	seen, err := tx.end()
	if err != nil {
		return err
	}
	return tx.db.awaitStandby(ctx, seen)
}

func (p *Postgres) sendOne(ctx context.Context, sql string, args []any) *postgresTx {
	return p.send(ctx, func(batch *pgx.Batch) { batch.Queue(sql, args...) })
}

// Exec runs one statement, or a script if there are no arguments. A script is not checked as other transactions are.
func (p *Postgres) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if len(args) == 0 {
		return p.pool.Exec(ctx, strings.Join(p.firstStatements, "")+sql)
	}
	tx := p.sendOne(ctx, sql, args)
	tag, err := tx.Exec()
	return tag, cmp.Or(err, tx.endAndAwaitStandby(ctx))
}

// Query runs one statement. Its rows count only if Err is nil after the last.
func (p *Postgres) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return p.sendOne(ctx, sql, args).rows(ctx)
}

// Search is Query with a plan made for these arguments, for when the best index depends on them.
func (p *Postgres) Search(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	tx := p.send(ctx, func(batch *pgx.Batch) {
		batch.Queue(`SELECT set_config('plan_cache_mode', 'force_custom_plan', true)`)
		batch.Queue(sql, args...)
	})
	_, _ = tx.Exec() // Its error is also that of the rows.
	return tx.rows(ctx)
}

// QueryRow runs one statement, when the row is scanned.
func (p *Postgres) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return lazyRow(func(read func(pgx.Rows) error) error {
		rows, err := p.Query(ctx, sql, args...)
		if err != nil {
			return err
		}
		err = read(rows)
		rows.Close()
		return cmp.Or(rows.Err(), err)
	})
}

// Begin starts a transaction for a migration. It is not checked as other transactions are.
func (p *Postgres) Begin(ctx context.Context) (pgx.Tx, error) {
	return p.pool.BeginTx(ctx, pgx.TxOptions{BeginQuery: "BEGIN;" + strings.Join(p.firstStatements, "") +
		"SET LOCAL enable_seqscan = on; SELECT " + postgresWaitForDisk})
}

// Notify sends notifications. They are not stored, so they wait for neither the disk nor a standby.
func (p *Postgres) Notify(ctx context.Context, channel string, payloads []string) error {
	_, err := p.pool.Exec(ctx, `SELECT pg_notify($1, payload) FROM unnest($2::text[]) AS payload`, channel, payloads)
	return err
}

func (tx *postgresTx) rows(ctx context.Context) (pgx.Rows, error) {
	rows, err := tx.Query()
	result := &txRows{Rows: rows, end: func() error { return tx.endAndAwaitStandby(ctx) }}
	if err != nil {
		result.Close()
	}
	return result, err
}

// txRows reports a failed commit, which comes after the last row.
type txRows struct {
	pgx.Rows
	// end is nil once it has been called.
	end    func() error
	endErr error
}

func (r *txRows) Next() bool {
	more := r.Rows.Next()
	if !more {
		r.Close()
	}
	return more
}

func (r *txRows) Close() {
	if r.end != nil {
		r.Rows.Close()
		r.endErr, r.end = r.end(), nil
	}
}

func (r *txRows) Err() error { return cmp.Or(r.Rows.Err(), r.endErr) }
