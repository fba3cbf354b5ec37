package backend

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"aimon.example/sessiond.git/internal/storage/batch"
)

// Concurrent statements share one round trip and one transaction, and so one flush of the log.
// Reads travel apart from writes, so that they never wait for a flush.

const (
	// A larger statement goes alone: the locks of those before it would be held while it is sent.
	postgresBatchedBytes = 16 << 10
	// So does one that deletes more rows than this.
	postgresBatchedDrops = 256
)

// A batch holds the locks of many sessions, so it gives up on one that it cannot get, and its statements then run alone.
const postgresSetLockTimeout = `set_config('lock_timeout', '200ms', true)`

type statement struct {
	lock RowLock
	sql  string
	args []any
	read func(pgx.Rows) error
	// each takes the place of read in a set statement, and rows counts its calls.
	each func(Row) error
	rows int

	err error
	// seen is what the result rests on, if there is a synchronous standby.
	seen *snapshot
	// undone means that the batch failed and changed nothing, perhaps through no fault of this statement.
	undone bool
}

func (s *statement) writes() bool { return s.lock.Table != "" }

// A RowLock names the row that a statement locks first, and that guards all the others it changes.
type RowLock struct {
	Table, Key string
	// Drops is the most rows that the statement deletes under the lock.
	Drops int64
}

// ReadRows runs a short SELECT that changes nothing, perhaps in a batch, and passes its rows to read.
func (p *Postgres) ReadRows(ctx context.Context, read func(pgx.Rows) error, sql string, args ...any) error {
	return p.share(ctx, &statement{sql: sql, args: args, read: read})
}

// ReadRow is ReadRows for one row. The query runs when the row is scanned.
func (p *Postgres) ReadRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return lazyRow(func(read func(pgx.Rows) error) error { return p.ReadRows(ctx, read, sql, args...) })
}

// WriteRow runs a short SELECT, or a statement with RETURNING, that returns at most one row, perhaps in a batch.
// It runs when the row is scanned, and has committed when Scan returns.
func (p *Postgres) WriteRow(ctx context.Context, lock RowLock, sql string, args ...any) pgx.Row {
	return lazyRow(func(read func(pgx.Rows) error) error {
		return p.share(ctx, &statement{lock: lock, sql: sql, args: args, read: read})
	})
}

// WriteIf is WriteRow for a statement that returns a row if it applies, and none if it does not.
func (p *Postgres) WriteIf(ctx context.Context, lock RowLock, sql string, args ...any) (applied bool, err error) {
	err = p.share(ctx, &statement{lock: lock, sql: sql, args: args, read: func(rows pgx.Rows) error {
		applied = rows.Next()
		return nil
	}})
	return applied && err == nil, err
}

type lazyRow func(read func(pgx.Rows) error) error

func (run lazyRow) Scan(dest ...any) error {
	return run(func(rows pgx.Rows) error {
		if !rows.Next() {
			return pgx.ErrNoRows
		}
		return rows.Scan(dest...)
	})
}

func (p *Postgres) share(ctx context.Context, s *statement) error {
	if _, bounded := ctx.Deadline(); !bounded && p.hasStandby.Load() {
		// A background job would wait for a lost standby for ever, and so would the calls that queue behind it.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, postgresStandbyTimeout)
		defer cancel()
	}
	batches := p.reads
	if s.writes() {
		batches = p.writes
	}
	err := p.runShared(ctx, batches, s)
	// That there is no row is a result too.
	return cmp.Or(p.awaitStandby(ctx, s.seen), err)
}

func (p *Postgres) runShared(ctx context.Context, batches *batch.Group[*statement], s *statement) error {
	if sizeOf(s.args) <= postgresBatchedBytes && s.lock.Drops <= postgresBatchedDrops {
		if err := batches.Do(ctx, s); err != nil || !s.undone {
			return cmp.Or(err, s.err)
		}
	}
	p.runBatch(ctx, []*statement{s})
	return s.err
}

func sizeOf(args []any) (bytes int) {
	for _, arg := range args {
		switch arg := arg.(type) {
		case Children:
			bytes += sizeOf(arg)
		case *string:
			if arg != nil {
				bytes += len(*arg)
			}
		case string:
			bytes += len(arg)
		case []byte:
			bytes += len(arg)
		case []string:
			for _, each := range arg {
				bytes += len(each)
			}
		case [][]byte:
			for _, each := range arg {
				bytes += len(each)
			}
		}
	}
	return bytes
}

// executions merges the items of each set statement. Any other statement is alone in its execution.
func executions(statements []*statement) (sets []set) {
	for _, s := range statements {
		if i := slices.IndexFunc(sets, func(items set) bool { return items.accepts(s) }); i >= 0 {
			sets[i] = append(sets[i], s)
		} else {
			sets = append(sets, set{s})
		}
	}
	return sets
}

func (p *Postgres) runBatch(ctx context.Context, statements []*statement) {
	// All batches take their locks in much the same order, which makes a deadlock rare. The lock timeout ends one.
	slices.SortStableFunc(statements, func(a, b *statement) int {
		return cmp.Or(strings.Compare(a.lock.Table, b.lock.Table), strings.Compare(a.lock.Key, b.lock.Key))
	})
	seen, err := p.transact(ctx, statements, p.guardSuffices.Load())
	if isGuardFailure(err) {
		p.guardSuffices.Store(false)
		seen, err = p.transact(ctx, statements, false)
	}
	undone := len(statements) > 1 && surelyUndone(err)
	for _, s := range statements {
		s.seen, s.err, s.undone = seen, cmp.Or(err, s.err), undone
	}
}

func (p *Postgres) transact(ctx context.Context, statements []*statement, guard bool) (*snapshot, error) {
	for _, s := range statements {
		s.rows, s.err = 0, nil
	}
	send, impatient := p.send, len(statements) > 1 && statements[len(statements)-1].writes()
	if guard {
		send = p.sendGuarded
	}
	return send(ctx, func(queued *pgx.Batch) {
		if impatient && !guard {
			queued.Queue("SELECT " + postgresSetLockTimeout)
		}
		for i, items := range executions(statements) {
			sql, args := items[0].sql, items.args()
			if guard && i == 0 {
				sql, args = guarded(sql, len(args)), append(args, impatient)
			}
			queued.Queue(sql, args...).Query(items.read)
		}
	}).end()
}

// surelyUndone is false when a connection is lost, since the commit may have come first.
func surelyUndone(err error) bool {
	if _, connecting := errors.AsType[*pgconn.ConnectError](err); connecting {
		return false // It would only fail again, once for each statement.
	}
	if serverErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return serverErr.SeverityUnlocalized == "ERROR" && !strings.HasPrefix(serverErr.Code, "08")
	}
	_, unsent := errors.AsType[pgx.ErrPreprocessingBatch](err)
	return unsent
}
