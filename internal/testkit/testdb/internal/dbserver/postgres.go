package dbserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// PostgresVariable is the environment variable that holds the shared server's URL.
const PostgresVariable = "SESSIOND_TEST_POSTGRES_URL"

// Postgres is a PostgreSQL server whose data lasts until Close.
type Postgres struct {
	account  account
	bin      string
	dir      string
	port     string
	password string
	janitor  *janitor
}

// StartPostgres creates a server and returns once it accepts connections. The
// context bounds only the start.
func StartPostgres(ctx context.Context) (*Postgres, error) {
	return startPostgres(ctx, rand.Text(), (*Postgres).createData)
}

// StartStandby starts a read replica that streams from p.
func (p *Postgres) StartStandby(ctx context.Context) (*Postgres, error) {
	return startPostgres(ctx, p.password, func(standby *Postgres, ctx context.Context) error {
		return errors.Join(standby.account.own(standby.dir), standby.run(ctx, filepath.Join(p.bin, "pg_basebackup"),
			"--dbname", p.URL(), "--pgdata", standby.dataDir(), "--write-recovery-conf", "--checkpoint=fast", "--no-sync"))
	})
}

// WriteFile puts a file that only the server can read in its data folder.
func (p *Postgres) WriteFile(name string, content []byte) error {
	path := filepath.Join(p.dataDir(), name)
	return errors.Join(os.WriteFile(path, content, 0o600), p.account.own(path))
}

func startPostgres(ctx context.Context, password string, createData func(*Postgres, context.Context) error) (*Postgres, error) {
	as, err := serverAccount()
	if err != nil {
		return nil, err
	}
	p := &Postgres{account: as, password: password}
	if p.bin, err = findPostgres(ctx, as); err != nil {
		return nil, err
	}
	if p.dir, err = os.MkdirTemp(as.tempDir, "sessiond-postgres-"); err != nil {
		return nil, err
	}
	if p.janitor, err = startJanitor(as, p.dir, p.stopCommand()...); err != nil {
		return nil, errors.Join(err, os.Remove(p.dir))
	}
	if err = createData(p, ctx); err == nil {
		err = p.startOnFreePort(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// URL returns the superuser's connection URL, password included.
func (p *Postgres) URL() string {
	return fmt.Sprintf("postgres://postgres:%s@%s/postgres?sslmode=disable", p.password, net.JoinHostPort(loopback, p.port))
}

// Start starts a stopped server and returns once it accepts connections.
func (p *Postgres) Start(ctx context.Context) error {
	logFile := filepath.Join(p.dir, "log")
	err := p.run(ctx, p.pgCtl("start", "--log", logFile, "--options", "-p "+p.port)...)
	if err != nil {
		serverLog, readErr := os.ReadFile(logFile)
		return errors.Join(fmt.Errorf("%w%s", err, serverLog), readErr)
	}
	return nil
}

// Stop ends the server in immediate mode and keeps its data.
func (p *Postgres) Stop(ctx context.Context) error { return p.run(ctx, p.stopCommand()...) }

// Close stops the server and removes its data.
func (p *Postgres) Close() error { return p.janitor.cleanUp() }

const postgresSettings = `
listen_addresses = '` + loopback + `'
unix_socket_directories = ''
max_connections = 1000
`

func (p *Postgres) createData(ctx context.Context) error {
	passwordFile := filepath.Join(p.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(p.password), 0o600); err != nil {
		return err
	}
	if err := errors.Join(p.account.own(passwordFile), p.account.own(p.dir)); err != nil {
		return err
	}
	// Most production databases sort text by language, not by bytes. Doing the
	// same here exposes a query that forgets to say which it needs.
	err := p.run(ctx, filepath.Join(p.bin, "initdb"), "--pgdata", p.dataDir(), "--no-sync",
		"--username=postgres", "--auth=scram-sha-256", "--pwfile", passwordFile,
		"--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US")
	if err != nil {
		return err
	}
	// The server reads this file after postgresql.conf.
	return os.WriteFile(filepath.Join(p.dataDir(), "postgresql.auto.conf"), []byte(postgresSettings), 0o600)
}

// startOnFreePort tries again if another process takes the port first.
func (p *Postgres) startOnFreePort(ctx context.Context) (err error) {
	for range 3 {
		if p.port, err = freePort(ctx); err != nil {
			return err
		}
		if err = p.Start(ctx); err == nil || !strings.Contains(err.Error(), "could not bind") {
			break
		}
	}
	return err
}

func (p *Postgres) dataDir() string { return filepath.Join(p.dir, "data") }

func (p *Postgres) stopCommand() []string { return p.pgCtl("stop", "--mode=immediate") }

func (p *Postgres) pgCtl(verb string, args ...string) []string {
	return append([]string{filepath.Join(p.bin, "pg_ctl"), verb, "--pgdata", p.dataDir(), "--wait", "--timeout=120"}, args...)
}

func (p *Postgres) run(ctx context.Context, command ...string) error {
	_, err := run(p.account.command(ctx, command[0], command[1:]...))
	return err
}
