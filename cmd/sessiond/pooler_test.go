//go:build unix

package main

import (
	"bufio"
	"context"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// servePooledPair starts two servers behind one PgBouncer, in a schema that migrate has to create.
func servePooledPair(t *testing.T, directURL string, flags ...string) (first *process, firstURL, secondURL string) {
	sh := newShell(t).with("SESSIOND_STORE=" + testdb.PgBouncer(t, directURL) + "&search_path=agents")
	sh.run(0, "migrate")
	first, firstURL = sh.serve(flags...)
	_, secondURL = sh.serve(flags...)
	return first, firstURL, secondURL
}

// requireEventsCross ends turns on one server, while a stream that never reconnects waits for them on the other.
func requireEventsCross(t *testing.T, readerURL, writerURL string) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	writer := dial(t, writerURL)
	endTurn := func() string {
		turn, err := writer.Submit(ctx, client.Submission{SessionID: "events", Agent: "nobody"})
		require.NoError(t, err)
		_, err = writer.Interrupt(ctx, "events", turn.GetTurnId())
		require.NoError(t, err)
		return turn.GetTurnId()
	}
	endTurn()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, readerURL+"/v1/sessions/events/events", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	for range 5 {
		for turnID := endTurn(); !strings.Contains(lines.Text(), turnID); {
			require.True(t, lines.Scan(), "the result never came: %v", lines.Err())
		}
	}
}

func TestBehindAPoolerAllWorksByPollingAndOneWarningNamesTheFlag(t *testing.T) {
	t.Parallel()
	server, a, b := servePooledPair(t, testdb.PostgresDatabase(t), "--poll-interval=100ms")
	newShell(t).with("SESSIOND_URL=" + a).work("tr a-z A-Z")
	require.Equal(t, "HELLO", strings.TrimSpace(newShell(t).with("SESSIOND_URL="+b).output(submit("s", "hello")...)))
	requireEventsCross(t, a, b)

	server.await(&server.stderr, "--signal-listen-store")
	requireEventsCross(t, a, b)
	log := server.signal(syscall.SIGTERM).exits(0).stderr.String()
	require.Equal(t, 1, strings.Count(log, "--signal-listen-store"))
	require.NotContains(t, log, "level=ERROR")
}

func TestBehindAPoolerBellsRingThroughTheDirectConnection(t *testing.T) {
	t.Parallel()
	direct := testdb.PostgresDatabase(t)
	server, a, b := servePooledPair(t, direct, "--poll-interval=1h", "--signal-listen-store", direct)
	requireEventsCross(t, a, b)
	require.NotContains(t, server.stderr.String(), "--signal-listen-store")
}
