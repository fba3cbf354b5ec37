//go:build unix

package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/auth/authtest"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/libs/codec"
)

// converse adds its input to the history, spends 3 tokens, and asks or compacts if the input says so.
func converse(ctx context.Context, turn *client.RunningTurn) (string, error) {
	turn.History.Append(codec.UserMessage(turn.Input))
	turn.Budget.RecordTokens(1, 2)
	switch turn.Input {
	case "ask":
		return turn.Ask(ctx, client.Question{Name: "ok", Text: "Sure?", ForOwner: true})
	case "compact":
		return "", turn.Compact(turn.History.Len(), codec.UserMessage("in short"))
	}
	return turn.Input, nil
}

func TestAnOwnersSessionsAreListedRenamedAndDeleted(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	runWorker(t, gateway, client.WorkerConfig{Durable: true}, converse)
	sh.run(0, submit("--owner=ana", "--title=First", "s1", "x")...)
	sh.run(0, submit("--owner=bo", "s2", "x")...)
	sh.run(12, submit("--owner=ana", "s3", "ask")...)
	sh.run(4, submit("--owner=ana", "s2", "x")...)
	require.Regexp(t, `^SESSION .* ACTIVE .*\ns3 .* waiting +ana +suspended\ns1 .* idle +ana +First +succeeded\n$`, sh.output("list", "--owner=ana", "--recent"))
	require.Regexp(t, `^SESSION .*\ns3 +a +ana +t\S+ +waiting .* ask\n$`, sh.output("turns", "--waiting"))
	require.Regexp(t, `^SESSION .*\ns2 .*\n$`, sh.output("turns", "--state=Succeeded", "--since=1h", "--limit=1"))

	sh.run(0, "interrupt", "s3")
	sh.run(0, "rename", "s3", "red\x1b[31m\ns4")
	require.Regexp(t, `^SESSION .*\ns3 .* idle +ana +red\\u001b\[31m\\u000as4 +suspended\n$`, sh.output("list", "--recent", "--limit=1"))

	for _, args := range [][]string{{"list", "--owner="}, {"turns", ""}, {"turns", "s1", "--owner=bo"}, {"delete"}, {"delete", "--owner", ""}, {"delete", "s1", "--owner=ana"}} {
		sh.run(2, args...)
	}
	require.Equal(t, "deleted 2 sessions of ana\n", sh.output("delete", "--owner=ana"))
	require.Regexp(t, `^SESSION .*\ns2 .*\n$`, sh.output("list"))
}

func TestShowAndForkACompactedSession(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	runHandler(t, gateway, converse)
	for _, input := range []string{"one", "compact", "three"} {
		sh.run(0, submit("--owner=ana", "--title=Counting", "s", input)...)
	}
	require.Regexp(t, `(?s)Title: +Counting\n.*Owner: +ana\n.*Compacted: +2 messages.*\[1\] user \(summary\)\n  in short\n\n\[2\] user\n  three\n$`, sh.output("show", "s"))
	require.Regexp(t, `\[1\] user\n  one\n\n\[2\] user\n  compact\n\n\[3\] user\n  three\n$`, sh.output("show", "s", "--view=all"))

	fork := strings.TrimSpace(sh.output("fork", "s", "--through=1", "--view=ALL", "--title=Again"))
	require.Regexp(t, `(?s)Title: +Again\n.*\[1\] user\n  one\n$`, sh.output("show", fork))
	require.Equal(t, "copy\n", sh.output("fork", "s", "copy"))
	sh.run(4, "fork", "s", fork)
}

func TestUsage(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	require.JSONEq(t, `{"turns":0,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}`, sh.output("usage", "--json"))
	runHandler(t, gateway, converse)
	for _, owner := range []string{"bo", "ana", "", "ana"} {
		_, err := gateway.SubmitAndWait(t.Context(), client.Submission{SessionID: "of " + owner, Agent: "a", Input: "x", Owner: owner})
		require.NoError(t, err)
	}
	require.Regexp(t, `^AGENT +OWNER +TURNS .*\na +\(none\) +1 +0 +1 +2 +3\na +ana +2 +0 +2 +4 +6\na +bo +1 +0 +1 +2 +3\n$`, sh.output("usage", "--by=Agent, OWNER", "--by=agent"))
	require.Regexp(t, `^OWNER .*\n$`, sh.output("usage", "--by=owner", "--until=1h"))

	turn := decodeLines[client.Turn](t, sh.output("turns", "--owner=bo", "--json"))[0]
	for zone, hours := range map[string]int{"Pacific/Kiritimati": 14, "-12:00": -12} {
		day := turn.GetCreatedAt().AsTime().Add(time.Duration(hours) * time.Hour).Format(time.DateOnly)
		var sum struct {
			Day         string
			TotalTokens int
		}
		require.NoError(t, json.Unmarshal([]byte(sh.output("usage", "--json", "--by=day", "--owner=bo", "--time-zone="+zone, "--since", day)), &sum))
		require.Equal(t, day, sum.Day)
		require.Equal(t, 3, sum.TotalTokens)
	}
	for _, args := range [][]string{{"usage", "--by=week"}, {"usage", "--time-zone=Mars"}, {"usage", "--since=1h", "--until=2h"}} {
		sh.run(2, args...)
	}
}

func TestAUserTokenTalksAndAttachesFiles(t *testing.T) {
	t.Parallel()
	keys := authtest.NewKeys(t)
	url, key := apptest.Start(t, "sqlite::memory:", keys.Flag()).URL, keys.Create("acme", auth.Admin)
	gateway, err := client.New(url, client.WithToken(key))
	require.NoError(t, err)
	t.Cleanup(gateway.Close)
	runWorker(t, gateway, client.WorkerConfig{Durable: true}, converse)
	sh := newShell(t).with("SESSIOND_URL=" + url)
	sh = sh.with("SESSIOND_TOKEN=" + sh.output("user-token", "--token", key, "--owner=ana", "--agent=a", "--ttl=10m"))

	started := sh.run(12, submit("", "ask")...)
	id := started.await(&started.stderr, `the session is (\S+)`)[1]
	require.Equal(t, "yes", sh.output("answer", id, "yes"))
	sh.run(0, "grants", "list", "--session", id)

	const photo = "\xff\xd8\x00\r\n"
	require.NoError(t, os.WriteFile(filepath.Join(sh.dir, "photo.JPG"), []byte(photo), 0o600))
	sh.run(0, "files", "put", id, "./photo.JPG")
	sh.pipe("red\x1b[31m", "files", "put", id, "-", "--name=../note").exits(0)
	require.Regexp(t, `\nFILE .*\n\.\./note +8 B +application/octet-stream .*\nphoto.JPG +5 B +image/jpeg `, sh.output("show", id))
	require.Equal(t, photo, sh.output("files", "get", id, "photo.JPG"))
	sh.onTerminal("files", "get", id, "photo.JPG").exits(2)
	sh.onTerminal("files", "get", id, "../note").exits(0).prints(`^red\\u001b\[31m`)

	sh.run(0, "files", "get", id, "photo.JPG", "copy")
	sh.run(0, "files", "delete", id, "photo.JPG")
	sh.run(3, "files", "get", id, "photo.JPG", "copy")
	copied, err := os.ReadFile(filepath.Join(sh.dir, "copy"))
	require.NoError(t, err)
	require.Equal(t, photo, string(copied))
	require.Len(t, decodeLines[client.File](t, sh.output("files", "list", id, "--json")), 1)
	sh.run(2, "files", "put", id, ".")

	sh.run(8, "usage")
	sh.run(0, "delete", id)
	require.Empty(t, sh.output("list", "--json"))
}
