//go:build unix

package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
)

func TestSubmitReadsItsInput(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	runHandler(t, gateway, answerWithInput)
	require.Equal(t, "a\r\nb\n", sh.pipe("\uFEFFa\r\nb\n", submit("s")...).exits(0).stdout.String())
	require.Equal(t, "hi", sh.pipe("\xff\xfeh\x00i\x00", submit("s", "-")...).exits(0).stdout.String())
	require.Equal(t, "- a, b", sh.pipe("unread", submit("s", "--", "- a, b")...).exits(0).stdout.String())
	require.Contains(t, sh.pipe("caf\xe9", submit("s")...).exits(2).stderr.String(), "UTF-8")
	require.Contains(t, sh.run(2, submit("s", "caf\xe9")...).stderr.String(), "UTF-8")
	require.Contains(t, sh.pipe(strings.Repeat("x", 4<<20+1), submit("s")...).exits(6).stderr.String(), "4.0 MiB")
}

func TestSubmitFlags(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	sh.run(3, submit("--must-exist", "s", "x")...)
	require.Contains(t, sh.run(2, submit("--priority=soon", "s", "x")...).stderr.String(), "now, next or later")

	first := submit("--no-wait", "--idempotency-key=k", "--priority=LaTeR", "--max-attempts=3", "--label=a=1;2", "--label", "b=x=y", "s", "x")
	turn := decodeLines[client.Turn](t, sh.output(append(first, "--json")...))[0]
	require.Equal(t, client.PriorityLater, turn.GetPriority())
	require.EqualValues(t, 3, turn.GetMaxAttempts())
	record, err := gateway.GetRecord(t.Context(), "s")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"a": "1;2", "b": "x=y"}, record.GetLabels())

	require.Equal(t, turn.GetTurnId()+"\n", sh.output(first...))
	sh.run(4, submit("--idempotency-key=k", "s", "other")...)
	sh.run(4, submit("--on-busy=Reject", "s", "x")...)
	sh.run(4, "submit", "--agent=other", "s", "x")
}

func TestSubmitSuspendsAndResumes(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	runHandler(t, gateway, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		if turn.Resumes != "" {
			return "done", turn.Emit(ctx, "working")
		}
		turn.Suspend()
		return "sure?", turn.Emit(ctx, "thinking")
	})
	asked := sh.run(12, submit("s", "x")...)
	require.Equal(t, "thinking\nsure?", asked.stdout.String())
	id := asked.await(&asked.stderr, `--resumes (\S+)`)[1]
	require.Equal(t, "done", sh.output(submit("--no-stream", "--resumes", id, "s", "yes")...))
	sh.run(4, submit("--resumes", id, "s", "again")...)
}

func TestSubmitSignals(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	runHandler(t, gateway, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		err := turn.Emit(ctx, "begun")
		if <-ctx.Done(); turn.SessionID == "deaf" {
			<-t.Context().Done()
		}
		return "", err
	})
	begin := func(sessionID string) *process {
		caller := sh.start(submit(sessionID, "x")...)
		caller.prints("begun")
		return caller
	}
	require.Contains(t, begin("s").signal(syscall.SIGINT).exits(11).stderr.String(), "was interrupted")

	impatient := begin("deaf")
	impatient.signal(syscall.SIGINT).await(&impatient.stderr, "Ctrl-C again")
	impatient.signal(syscall.SIGINT).exits(130)

	begin("left").signal(syscall.SIGTERM).exits(143)
	status, err := gateway.GetStatus(t.Context(), "left")
	require.NoError(t, err)
	require.NotNil(t, status.GetRunningTurn())
}

func TestSubmitOnATerminal(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	const hostile = "\x1b[2J\u009b\r!"
	piped := sh.start(submit("piped", hostile)...)
	caller := sh.onTerminal(submit("s", hostile)...)
	caller.prints(`still waiting for a worker of the agent "a"`)
	runHandler(t, gateway, answerWithInput)

	caller.exits(0).prints(`\n\\u001b\[2J\\u009b\\u000d!\r\n$`)
	require.Equal(t, hostile, piped.exits(0).stdout.String())
	require.Empty(t, piped.stderr.String())
	sh.onTerminal(submit("--json", "--no-stream", "s", hostile)...).exits(0).prints(`"answer":"\\u001b\[2J\\u009b\\r!"`)
}

func TestUnavailableGateway(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer proxy.Close()
	sh := newShell(t).with("SESSIOND_URL=" + proxy.URL)
	for _, p := range []*process{sh.start(submit("s", "x")...), sh.start("list"), sh.work("cat")} {
		require.Contains(t, p.exits(5).stderr.String(), "cannot reach sessiond")
	}
	require.Contains(t, sh.run(2, "--url=ftp://127.0.0.1", "list").stderr.String(), "--url")
}
