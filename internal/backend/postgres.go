package backend

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"aimon.example/sessiond.git/internal/batch"
)

const postgresConnectTimeout = 5 * time.Second

// Postgres is a pool of connections to one PostgreSQL database.
type Postgres struct {
	pool       *pgxpool.Pool
	searchPath searchPath
	pooled     bool
	// setLocally opens every transaction, if the URL has settings that a pooler would not keep.
	setLocally string
	warned     sync.Once

	reads, writes *batch.Group[*statement]
}

func openPostgres(ctx context.Context, url URL) (*Postgres, error) {
	config, err := postgresConfig(url)
	if err != nil {
		return nil, err
	}
	p := &Postgres{searchPath: searchPathOf(config.ConnConfig)}

	stateless := config.ConnConfig.Copy()
	var settings map[string]string
	stateless.RuntimeParams, settings = splitSettings(stateless.RuntimeParams)
	// This mode prepares nothing. It reads times as text, which pgx can do in one style only.
	stateless.DefaultQueryExecMode, stateless.RuntimeParams["datestyle"] = pgx.QueryExecModeExec, "ISO"
	if p.pooled, err = behindPooler(ctx, stateless); err != nil {
		return nil, err
	}
	if p.pooled {
		config.ConnConfig, p.setLocally = stateless, setLocally(settings)
	}
	p.reads, p.writes = p.newBatches(int(config.MaxConns)), p.newBatches(int(config.MaxConns))
	p.pool, err = pgxpool.NewWithConfig(ctx, config)
	return p, err
}

// Pooled reports whether the connections go through a pooler, in any of its modes.
func (p *Postgres) Pooled() bool { return p.pooled }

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
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = postgresConnectTimeout
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "sessiond"
	}
	// Behind a pooler, a pooled connection can land on a server session that listens. pgx would keep what it hears.
	config.ConnConfig.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}
	config.ConnConfig.ValidateConnect = requireWritable
	return config, nil
}

// requireWritable makes pgx try the URL's next host, at start and after a failover alike.
func requireWritable(ctx context.Context, conn *pgconn.PgConn) error {
	results, err := conn.Exec(ctx, "SHOW transaction_read_only").ReadAll()
	if err == nil && string(results[0].Rows[0][0]) == "on" {
		return errors.New("the server is a read replica, or is set to read-only: name the primary in the store URL")
	}
	return err
}

// WarnOnce logs the settings under which the server may forget a commit. It asks
// through the pool, so that it sees the role's and the URL's settings too.
func (p *Postgres) WarnOnce(ctx context.Context, log *slog.Logger) {
	p.warned.Do(func() {
		var synchronousCommit, fsync string
		err := p.QueryRow(ctx, `SELECT current_setting('synchronous_commit'), current_setting('fsync')`).Scan(&synchronousCommit, &fsync)
		if err != nil {
			log.WarnContext(ctx, "cannot read PostgreSQL's durability settings", "error", err)
		}
		if synchronousCommit == "off" {
			log.WarnContext(ctx, "synchronous_commit is off, so a crash of PostgreSQL can lose acknowledged turns: add synchronous_commit=on to the store URL")
		}
		if fsync == "off" {
			log.WarnContext(ctx, "fsync is off, so a crash of PostgreSQL's machine can lose acknowledged turns and corrupt the database")
		}
	})
}

// ConnectOutsidePool opens a connection for LISTEN, whose state cannot go back to a pool.
func (p *Postgres) ConnectOutsidePool(ctx context.Context) (*pgx.Conn, error) {
	config := p.pool.Config().ConnConfig
	config.OnNotification = nil
	return pgx.ConnectConfig(ctx, config)
}

func (p *Postgres) ping(ctx context.Context) error { return p.pool.Ping(ctx) }

func (p *Postgres) connections() (inUse, limit int) {
	stat := p.pool.Stat()
	return int(stat.AcquiredConns()), int(stat.MaxConns())
}

func (p *Postgres) close() error {
	p.pool.Close()
	return nil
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
