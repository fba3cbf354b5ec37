package backend

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A pooler in transaction mode gives each transaction whichever server session is free. So
// nothing may be left in a session: neither a prepared statement nor a setting.

// The start-up parameters that PgBouncer carries from one server session to the next.
// It refuses the others, or drops them if it is told to.
var pooledParameters = []string{"application_name", "client_encoding", "datestyle", "standard_conforming_strings", "timezone"}

var (
	settingInOptions = regexp.MustCompile(`(?:^|\s)(?:-c\s*|--)([^\s=]+)=((?:\\.|\S)*)`)
	escapedCharacter = regexp.MustCompile(`\\(.)`)
)

// splitSettings separates the start-up parameters that any pooler takes from the server settings that it may not.
func splitSettings(parameters map[string]string) (startup, settings map[string]string) {
	startup, settings = map[string]string{}, map[string]string{}
	for _, match := range settingInOptions.FindAllStringSubmatch(parameters["options"], -1) {
		settings[strings.ToLower(strings.ReplaceAll(match[1], "-", "_"))] = escapedCharacter.ReplaceAllString(match[2], "$1")
	}
	for name, value := range parameters {
		switch name = strings.ToLower(name); {
		case name == "options":
			// Hosted poolers route by what is left.
			if rest := strings.TrimSpace(settingInOptions.ReplaceAllString(value, "")); rest != "" {
				startup[name] = rest
			}
		case slices.Contains(pooledParameters, name):
			startup[name] = value
		default:
			settings[name] = value
		}
	}
	return startup, settings
}

// behindPooler connects once. A pooler makes up the process id that it greets a client with.
func behindPooler(ctx context.Context, config *pgx.ConnConfig) (bool, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	var pid uint32
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`).Scan(&pid)
	return pid != conn.PgConn().PID(), err
}

// setLocally returns a statement that applies the settings until its transaction ends.
func setLocally(settings map[string]string) string {
	var calls []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		calls = append(calls, "set_config("+postgresLiteral(name)+", "+postgresLiteral(settings[name])+", true)")
	}
	if calls == nil {
		return ""
	}
	return "SELECT " + strings.Join(calls, ", ") + ";"
}

// Exec runs one statement, or a script if there are no arguments.
func (p *Postgres) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if p.setLocally == "" || len(args) == 0 {
		return p.pool.Exec(ctx, p.setLocally+sql, args...)
	}
	results := p.sendWithSettings(ctx, sql, args)
	tag, err := results.Exec()
	return tag, cmp.Or(err, results.Close())
}

// Query runs one statement.
func (p *Postgres) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if p.setLocally == "" {
		return p.pool.Query(ctx, sql, args...)
	}
	results := p.sendWithSettings(ctx, sql, args)
	rows, err := results.Query()
	if err != nil {
		_ = results.Close() // It has the same error.
		return rows, err
	}
	return &batchRows{Rows: rows, results: results}, nil
}

// QueryRow runs one statement. The row must be scanned.
func (p *Postgres) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	if p.setLocally == "" {
		return p.pool.QueryRow(ctx, sql, args...)
	}
	return batchRow{p.sendWithSettings(ctx, sql, args)}
}

// Begin starts a transaction.
func (p *Postgres) Begin(ctx context.Context) (pgx.Tx, error) {
	return p.pool.BeginTx(ctx, pgx.TxOptions{BeginQuery: "BEGIN;" + p.setLocally})
}

// sendWithSettings uses a batch, which is one transaction and one round trip. The next result is the statement's.
func (p *Postgres) sendWithSettings(ctx context.Context, sql string, args []any) pgx.BatchResults {
	if len(args) > 0 {
		if _, isMode := args[0].(pgx.QueryExecMode); isMode {
			args = args[1:]
		}
	}
	batch := new(pgx.Batch)
	batch.Queue(p.setLocally)
	batch.Queue(sql, args...)
	results := p.pool.SendBatch(ctx, batch)
	_, _ = results.Exec() // Its error is also that of every later result.
	return results
}

// A batch commits after its last row. These two report a failed commit, so that no write is acknowledged early.
type (
	batchRow  struct{ results pgx.BatchResults }
	batchRows struct {
		pgx.Rows
		results   pgx.BatchResults
		commitErr error
	}
)

func (r batchRow) Scan(dest ...any) error {
	err := r.results.QueryRow().Scan(dest...)
	return cmp.Or(r.results.Close(), err)
}

func (r *batchRows) Next() bool {
	more := r.Rows.Next()
	if !more {
		r.Close()
	}
	return more
}

func (r *batchRows) Close() {
	r.Rows.Close()
	r.commitErr = r.results.Close()
}

func (r *batchRows) Err() error { return cmp.Or(r.Rows.Err(), r.commitErr) }
