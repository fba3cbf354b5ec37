package backend

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"aimon.example/sessiond.git/internal/storage/batch"
)

const postgresConnectTimeout = 5 * time.Second

// Postgres is a pool of connections to one PostgreSQL database.
type Postgres struct {
	pool       *pgxpool.Pool
	searchPath searchPath
	pooled     bool
	// firstStatements open every transaction, with the settings that a pooler would not keep.
	firstStatements []string

	// hasStandby is whether the last transaction found a synchronous standby configured.
	hasStandby atomic.Bool
	confirmed  confirmed
	// guardSuffices is whether the last full check found a fit server with no synchronous standby.
	guardSuffices atomic.Bool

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
	stateless.DefaultQueryExecMode = pgx.QueryExecModeExec // This mode prepares nothing.
	if p.pooled, err = behindPooler(ctx, stateless); err != nil {
		return nil, err
	}
	if p.pooled {
		config.ConnConfig, p.firstStatements = stateless, setLocally(settings)
	}
	limits := batch.ForPool(int(config.MaxConns))
	p.reads, p.writes = batch.NewGroup(limits, p.runBatch), batch.NewGroup(limits, p.runBatch)
	if p.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	if err := p.ping(ctx); err != nil {
		return nil, errors.Join(err, p.close())
	}
	p.pool.Reset() // A database that is opened only for LISTEN would keep the ping's connection.
	return p, nil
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
	config.ConnConfig.OnNotice, config.ConnConfig.ValidateConnect = noteCancelledWait, checkConnection
	overrideSettings(config.ConnConfig.RuntimeParams)
	return config, nil
}

// ConnectOutsidePool opens a connection for LISTEN, whose state cannot go back to a pool.
func (p *Postgres) ConnectOutsidePool(ctx context.Context) (*pgx.Conn, error) {
	config := p.pool.Config().ConnConfig
	config.OnNotification = nil
	return pgx.ConnectConfig(ctx, config)
}

// ping runs an empty transaction, which checks the server's settings and its standby.
func (p *Postgres) ping(ctx context.Context) error {
	return p.send(ctx, func(*pgx.Batch) {}).endAndAwaitStandby(ctx)
}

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
	_, unfit := errors.AsType[unfitServerError](err)
	return unfit || errors.Is(err, errUnconfirmed) || errors.Is(err, pgconn.ErrConnClosed) ||
		slices.ContainsFunc(postgresTransientStates, func(prefix string) bool { return strings.HasPrefix(state, prefix) })
}
