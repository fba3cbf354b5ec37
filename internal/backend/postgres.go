package backend

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// With the listening connection, a process stays within a budget of 23.
	postgresPoolSize       = 20
	postgresConnectTimeout = 5 * time.Second
)

// Postgres is a pool of connections to one PostgreSQL database.
type Postgres struct{ *pgxpool.Pool }

func openPostgres(ctx context.Context, url URL) (*Postgres, error) {
	config, err := postgresConfig(url)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Postgres{Pool: pool}, nil
}

func postgresConfig(url URL) (*pgxpool.Config, error) {
	if err := url.checkCredentials(); err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(url.raw)
	if err != nil {
		// pgx quotes the URL in backticks, and hides its password only if it can parse it.
		reason := err.Error()
		if end := strings.LastIndex(reason, "`: "); end >= 0 {
			reason = reason[end+len("`: "):]
		}
		return nil, errors.New("the URL is not valid: " + reason)
	}
	if !strings.Contains(url.raw, "pool_max_conns=") {
		config.MaxConns = postgresPoolSize
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = postgresConnectTimeout
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "sessiond"
	}
	// Behind a pooler, a pooled connection can land on a server session that listens. pgx would keep what it hears.
	config.ConnConfig.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}
	return config, nil
}

// ConnectOutsidePool opens a connection for LISTEN, whose state cannot go back to a pool.
func (p *Postgres) ConnectOutsidePool(ctx context.Context) (*pgx.Conn, error) {
	config := p.Config().ConnConfig
	config.OnNotification = nil
	return pgx.ConnectConfig(ctx, config)
}

func (p *Postgres) ping(ctx context.Context) error { return p.Ping(ctx) }

func (p *Postgres) connections() (inUse, limit int) {
	stat := p.Stat()
	return int(stat.AcquiredConns()), int(stat.MaxConns())
}

func (p *Postgres) close() error {
	p.Close()
	return nil
}

func (p *Postgres) installed(ctx context.Context, service string) (have installedSchema, err error) {
	const undefinedTable = "42P01"
	err = p.QueryRow(ctx, `SELECT version, oldest_reader FROM sessiond_schema WHERE service = $1`, service).
		Scan(&have.version, &have.oldestReader)
	if errors.Is(err, pgx.ErrNoRows) || sqlState(err) == undefinedTable {
		return have, nil
	}
	return have, err
}

// The lock makes concurrent migrations take turns: IF NOT EXISTS alone races on the catalog.
const postgresPreamble = "SET LOCAL client_min_messages = warning;\n" +
	"DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema')); END $$;\n" + schemaTable

func postgresScript(step migration) string { return step.script + recordVersion(step) }

func (p *Postgres) apply(ctx context.Context, step migration) (applied bool, err error) {
	err = pgx.BeginFunc(ctx, p, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, postgresPreamble); err != nil {
			return err
		}
		err := tx.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM sessiond_schema WHERE service = $1 AND version >= $2)`,
			step.service, step.version).Scan(&applied)
		if err != nil || !applied {
			return err
		}
		_, err = tx.Exec(ctx, postgresScript(step))
		return err
	})
	return applied, err
}

func sqlState(err error) string {
	if serverErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return serverErr.Code
	}
	return ""
}

// SQLSTATE prefixes: connection trouble, rolled-back transactions, lack of resources,
// shutdown or cancellation, I/O errors, a demoted primary, and a lock timeout.
var postgresTransientStates = []string{"08", "40", "53", "57", "58", "25006", "55P03"}

func postgresUnavailable(err error) bool {
	if _, connecting := errors.AsType[*pgconn.ConnectError](err); connecting || pgconn.SafeToRetry(err) {
		return true
	}
	state := sqlState(err)
	return errors.Is(err, pgconn.ErrConnClosed) ||
		slices.ContainsFunc(postgresTransientStates, func(prefix string) bool { return strings.HasPrefix(state, prefix) })
}
