package dbserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// PgBouncer is a pooler in transaction mode, in front of one PostgreSQL server.
type PgBouncer struct {
	// Address is where it listens.
	Address string
	janitor *janitor
}

// Round robin gives a client another server session for each transaction, whenever there is another.
const pgBouncerSettings = `[databases]
* = host=%[1]s port=%[2]s
[pgbouncer]
listen_addr = ` + loopback + `
listen_port = %[3]s
unix_socket_dir =
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
max_client_conn = 500
auth_type = scram-sha-256
auth_file = %[4]s/users
pidfile = %[4]s/pid
logfile = %[4]s/log
`

// StartPgBouncer starts a pooler that lets in the user of the server's URL.
func StartPgBouncer(ctx context.Context, server *url.URL) (*PgBouncer, error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			return nil, fmt.Errorf("PgBouncer is %w: install the package pgbouncer", ErrNotInstalled)
		}
	}
	as, err := serverAccount()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(as.tempDir, "sessiond-pgbouncer-")
	if err != nil {
		return nil, err
	}
	p := new(PgBouncer)
	if p.janitor, err = startJanitor(as, dir, "/bin/sh", "-c", `kill -KILL "$(cat "$0")"`, filepath.Join(dir, "pid")); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	if err := p.start(ctx, as, program, dir, server); err != nil {
		log, _ := os.ReadFile(filepath.Join(dir, "log"))
		return nil, errors.Join(fmt.Errorf("%w\n%s", err, log), p.Close())
	}
	return p, nil
}

func (p *PgBouncer) start(ctx context.Context, as account, program, dir string, server *url.URL) error {
	port, err := freePort(ctx)
	if err != nil {
		return err
	}
	p.Address = net.JoinHostPort(loopback, port)
	password, _ := server.User.Password()
	quote := strings.NewReplacer(`"`, `""`).Replace
	settings, users := filepath.Join(dir, "pgbouncer.ini"), filepath.Join(dir, "users")
	if err := errors.Join(
		os.WriteFile(settings, fmt.Appendf(nil, pgBouncerSettings, server.Hostname(), server.Port(), port, dir), 0o600),
		os.WriteFile(users, fmt.Appendf(nil, "\"%s\" \"%s\"\n", quote(server.User.Username()), quote(password)), 0o600),
		as.own(settings), as.own(users), as.own(dir),
	); err != nil {
		return err
	}
	_, err = run(as.command(ctx, program, "--daemon", "--quiet", settings))
	return err
}

// Close stops the pooler.
func (p *PgBouncer) Close() error { return p.janitor.cleanUp() }
