//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestServeNeedsNoSetUpAndSurvivesKill(t *testing.T) {
	t.Parallel()
	sh := newShell(t).with("SESSIOND_STORE=", "SESSIOND_DRAIN_TIMEOUT=", "SESSIOND_TARGET= ")
	server, url := sh.serve()
	require.FileExists(t, filepath.Join(sh.dir, "sessiond.db"))
	worker := sh.work("tr a-z A-Z", "--url", url)
	require.Equal(t, "KEPT", sh.output(submit("--url", url, "s", "kept")...))
	worker.signal(syscall.SIGTERM).exits(0)
	queued := strings.TrimSpace(sh.output(submit("--url", url, "--no-wait", "s", "queued")...))
	server.signal(syscall.SIGKILL).exits(-1)

	_, url = sh.serve()
	sh = sh.with("SESSIOND_URL=" + url)
	sh.work("tr a-z A-Z")
	require.Equal(t, "QUEUED\n", sh.output("tail", "s", "--turn", queued))
	require.Regexp(t, `(?s)kept.*KEPT.*queued.*QUEUED`, sh.output("show", "s"))
}

// beginSubmit returns once the server is reading the body of a Submit that it has not been sent yet.
func beginSubmit(t *testing.T, url string, bodyBytes int) (io.Writer, *bufio.Reader) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "POST /aimon.session.v1.TurnService/Submit HTTP/1.1\r\nHost: %s\r\n"+
		"Content-Type: application/json\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", conn.RemoteAddr(), bodyBytes)
	require.NoError(t, err)
	replies := bufio.NewReader(conn)
	reply, err := http.ReadResponse(replies, nil)
	require.NoError(t, err)
	defer reply.Body.Close()
	require.Equal(t, http.StatusContinue, reply.StatusCode)
	return conn, replies
}

func TestServeDrainsParkedCalls(t *testing.T) {
	t.Parallel()
	server, url := newShell(t).serve("--store=sqlite::memory:", "--drain-timeout=10m")
	const body = `{"sessionId":"s","agent":"a","input":"x","wait":"600s"}`
	request, replies := beginSubmit(t, url, len(body))
	_, err := io.WriteString(request, body)
	require.NoError(t, err)
	gateway := dial(t, url)
	require.Eventually(t, func() bool {
		status, _ := gateway.GetStatus(t.Context(), "s")
		return status.GetQueueDepth() == 1
	}, patience, tick)

	server.signal(syscall.SIGTERM).exits(0)
	reply, err := http.ReadResponse(replies, nil)
	require.NoError(t, err)
	defer reply.Body.Close()
	answer, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	require.Contains(t, string(answer), "TURN_STATE_QUEUED")
}

func TestSecondSignalEndsTheDrain(t *testing.T) {
	t.Parallel()
	server, url := newShell(t).serve("--store=sqlite::memory:", "--drain-timeout=10m")
	beginSubmit(t, url, 100)
	server.signal(syscall.SIGTERM).await(&server.stderr, "draining")
	server.signal(syscall.SIGINT).exits(130)
}

func TestServeNamesThePortInUse(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	for _, flag := range []string{"--listen", "--admin-listen"} {
		said := newShell(t).run(1, "serve", "--store=sqlite::memory:", flag, taken.Addr().String()).stderr.String()
		require.Contains(t, said, taken.Addr().String())
		require.Contains(t, said, "choose another "+flag)
	}
}

func TestServeNeedsMigrateOnPostgres(t *testing.T) {
	t.Parallel()
	store := testdb.Postgres(t)
	sh := newShell(t).with("SESSIOND_STORE=" + store)
	refusal := sh.run(1, "serve").stderr.String()
	require.Contains(t, refusal, "run sessiond migrate --store")

	first, second := sh.output("migrate"), sh.output("migrate")
	require.NotContains(t, first, "(0 applied)")
	require.Equal(t, 6, strings.Count(second, "(0 applied)"))
	server, _ := sh.serve()
	server.signal(syscall.SIGTERM).exits(0)

	config, err := pgx.ParseConfig(store)
	require.NoError(t, err)
	if config.Password != "" {
		require.NotContains(t, refusal+first+server.stderr.String(), ":"+config.Password+"@")
	}
}

func TestPrintedMigrationsArePlainSQL(t *testing.T) {
	t.Parallel()
	store := testdb.Postgres(t)
	sh := newShell(t).with("SESSIOND_STORE=" + store)
	script := sh.output("migrate", "--print")
	sh.run(1, "serve")

	conn, err := pgx.Connect(t.Context(), store)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	require.NoError(t, conn.PgConn().Exec(t.Context(), script).Close())
	sh.serve()
	require.Equal(t, 6, strings.Count(sh.with("SESSIOND_PRINT=true").output("migrate"), "(0 applied)"), "--print has no variable")
}

func TestBadStoreURLsHideTheirPasswords(t *testing.T) {
	t.Parallel()
	for store, want := range map[string]string{
		"mysql://user:Hunter2@127.0.0.1/db":             `unknown scheme "mysql"`,
		"postgres:user:Hunter2@127.0.0.1/db":            "must start with postgres://",
		"host=127.0.0.1 password=Hunter2":               "no scheme",
		"postgres://user:Hunter2@127.0.0.1:port/db":     "open the store",
		"postgres://user:Hunter2/Hunter2@127.0.0.1/db":  "percent-encode",
		"postgres://127.0.0.1:port/db?password=Hunter2": "open the store",
	} {
		sh := newShell(t)
		for _, p := range []*process{sh.start("serve", "--store", store), sh.with("SESSIOND_RECORDS_STORE=" + store).start("migrate")} {
			<-p.exited
			require.Contains(t, []int{1, 2}, p.cmd.ProcessState.ExitCode())
			require.Contains(t, p.stderr.String(), want)
			require.NotContains(t, strings.ToLower(p.stdout.String()+p.stderr.String()), "hunter2")
		}
	}
}

func TestMisplacedStoreURLsHideTheirPasswords(t *testing.T) {
	t.Parallel()
	const store = `postgres://user:Hunter2,"Hunter2@127.0.0.1/db`
	sh := newShell(t)
	for _, p := range []*process{
		sh.run(2, "migrate", store),
		sh.run(2, "migrate", "--url", store),
		sh.run(2, "migrate", "--target="+store),
		sh.run(2, "migrate", "--print="+store),
		sh.run(2, "serve", "--listen", store),
		sh.run(2, "serve", "--stor="+store),
		sh.with("SESSIOND_DRAIN_TIMEOUT="+store).run(2, "serve"),
		sh.with("SESSIOND_STORE="+store).run(0, "serve", "--help"),
	} {
		require.NotContains(t, strings.ToLower(p.stdout.String()+p.stderr.String()), "hunter2")
	}
	require.NoFileExists(t, filepath.Join(sh.dir, "sessiond.db"))
}

func TestFlagsBeatVariables(t *testing.T) {
	t.Parallel()
	sh := newShell(t).with("SESSIOND_STORE=nonsense", "SESSIOND_TARGET=Lease,tasks\r")
	require.Contains(t, sh.run(2, "migrate").stderr.String(), "SESSIOND_STORE")
	require.Regexp(t, `^lease .*other\.db\ntasks .*other\.db\n$`, sh.output("migrate", "--store=sqlite:other.db"))
}
