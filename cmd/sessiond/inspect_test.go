//go:build unix

package main

import (
	"context"
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/libs/codec"
)

func TestList(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	require.Empty(t, sh.output("list", "--json"))
	for _, s := range []client.Submission{
		{SessionID: "s1", Agent: "a", Input: "x", Labels: map[string]string{"team": "red"}},
		{SessionID: "s2", Agent: "a", Input: "x"},
		{SessionID: "s3", Agent: "b", Input: "x", Labels: map[string]string{"team": "red"}},
	} {
		_, err := gateway.Submit(t.Context(), s)
		require.NoError(t, err)
	}
	require.Len(t, decodeLines[client.SessionRecord](t, sh.output("--json", "list")), 3)
	require.Regexp(t, `^SESSION +AGENT .*\ns1 +a .* team=red *\n$`, sh.output("list", "--agent=a", "--label=team=red"))
}

func TestShow(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	runHandler(t, gateway, func(_ context.Context, turn *client.RunningTurn) (string, error) {
		turn.History.Append(codec.UserMessage(turn.Input), `{"own":"form"}`)
		turn.SetState("a\tb\n\x1b")
		return "", nil
	})
	sh.run(3, "show", "s")
	sh.run(0, submit("s", "two\nlines")...)

	shown := sh.output("show", "s")
	require.Regexp(t, `State: +a\\u0009b\\u000a\\u001b\n`, shown)
	require.Contains(t, shown, "\n[1] user\n  two\n  lines\n\n[2] message\n  {\"own\":\"form\"}\n")
	require.NotContains(t, sh.output("show", "s", "--last=0"), "[2]")
	sh.run(2, "show", "s", "--last=-1")

	object := decodeObject(t, sh.output("show", "s", "--last=1", "--json"))
	require.EqualValues(t, 2, decodeLines[client.SessionRecord](t, string(object["record"]))[0].GetMessageCount())
	require.Equal(t, "in-test", decodeLines[client.Status](t, string(object["status"]))[0].GetHolder())
	var entries []struct{ Message string }
	require.NoError(t, json.Unmarshal(object["entries"], &entries))
	require.Equal(t, []struct{ Message string }{{`{"own":"form"}`}}, entries)
}

func TestTail(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	runHandler(t, gateway, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		for word := range strings.SplitAfterSeq(turn.Input, " ") {
			if err := turn.Emit(ctx, word); err != nil {
				return "", err
			}
		}
		return turn.Input, nil
	})
	streamed := sh.output(submit("--json", "s", "one two")...)
	events := decodeLines[client.Event](t, streamed)
	require.Len(t, events, 4)
	id := events[0].GetTurnId()

	require.Equal(t, streamed, sh.output("tail", "s", "--turn", id, "--json"))
	require.Equal(t, "two\n", sh.output("tail", "s", "--turn", id, "--cursor", events[1].GetCursor()))
	sh.run(3, "tail", "s", "--turn=unknown")
	sh.run(2, "tail", "s", "--cursor=unknown")

	follower := sh.start("tail", "s")
	sh.run(0, submit("s", "three")...)
	follower.prints("^one two\nthree\n$")
	follower.signal(syscall.SIGINT).exits(130)
}

func TestInterruptYieldAndDelete(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	id := strings.TrimSpace(sh.output(submit("--no-wait", "s", "x")...))
	require.Equal(t, "no turn is running\n", sh.output("interrupt", "s"))
	sh.run(3, "interrupt", "s", "--turn=unknown")
	reply := decodeLines[sessionv1.InterruptResponse](t, sh.output("interrupt", "s", "--turn", id, "--json"))[0]
	require.Equal(t, client.TurnInterrupted, reply.GetTurn().GetState())
	sh.run(11, "tail", "s", "--turn", id)

	runHandler(t, gateway, answerWithInput)
	sh.run(0, submit("s", "x")...)
	require.Equal(t, "{}\n", sh.output("yield", "s", "--json"))
	require.Eventually(t, func() bool {
		status, err := gateway.GetStatus(t.Context(), "s")
		return err == nil && status.GetHolder() == ""
	}, patience, tick)

	require.Equal(t, "deleted s\n", sh.output("delete", "s"))
	sh.run(3, "show", "s")
	require.Equal(t, "{}\n", sh.output("delete", "s", "--json"))
}

func TestVersionAndHelpNeedNoServer(t *testing.T) {
	t.Parallel()
	sh := newShell(t).with("SESSIOND_URL=ftp://", "SESSIOND_STORE=nonsense")
	require.Regexp(t, `^sessiond \S+ go1`, sh.output("version"))
	require.Contains(t, decodeObject(t, sh.output("version", "--json")), "version")
	require.Contains(t, sh.output("--help"), "the turn is suspended")
	require.Contains(t, sh.run(2, "sumbit").stderr.String(), `did you mean "submit"`)
}
