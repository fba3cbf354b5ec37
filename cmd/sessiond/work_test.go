//go:build unix

package main

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// These scripts let each turn's input say what to do, and wait for the test to let them go on.
const (
	runInput  = `eval "$(cat)"`
	awaitGate = `until [ -e gate ]; do sleep 0.02; done`
)

func (s shell) openGate() {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, "gate"), nil, 0o600))
}

func (s shell) historyFiles() []string {
	left, err := filepath.Glob(filepath.Join(s.dir, "sessiond-history-*"))
	require.NoError(s.t, err)
	return left
}

func (s shell) requireNoHistoryFile() { require.Empty(s.t, s.historyFiles()) }

func transcript(t *testing.T, gateway *client.Client, sessionID string) (messages []sessionmodel.Message) {
	entries, err := gateway.ReadTranscript(t.Context(), sessionID, client.TranscriptFilter{})
	require.NoError(t, err)
	for _, entry := range entries {
		messages = append(messages, sessionmodel.Message(entry.GetMessage()))
	}
	return messages
}

func TestWorkStreamsWholeCharacters(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	sh.work(`cat; printf '\355\225'; ` + awaitGate + `; printf '\234 \377 \355'`)
	caller := sh.start(submit("s", "say ")...)
	caller.prints("^say $")
	sh.openGate()
	const want = "say 한 \uFFFD \uFFFD"
	require.Equal(t, want, caller.exits(0).stdout.String())
	require.Equal(t, []sessionmodel.Message{codec.UserMessage("say "), codec.AssistantMessage(want)}, transcript(t, gateway, "s"))
}

func TestWorkGivesTheHistoryAndIDs(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	earlier, err := gateway.NewWorker(client.WorkerConfig{Agent: "a"})
	require.NoError(t, err)
	live, err := earlier.Open(t.Context(), "s", client.OpenOptions{})
	require.NoError(t, err)
	_, err = live.RunTurn(t.Context(), client.TurnInput{Input: "x"}, func(_ context.Context, turn *client.RunningTurn) (string, error) {
		turn.History.Append("{\r\n\"n\":1e999,\n\"t\":\"a\\nb\"}\n", "2")
		return "", nil
	})
	require.NoError(t, err)
	require.NoError(t, earlier.Close())

	sh.work(`cat "$SESSIOND_HISTORY_FILE"; ls -l "$SESSIOND_HISTORY_FILE" | cut -c1-10; echo $SESSIOND_SESSION_ID $SESSIOND_TURN_ID $SESSIOND_ATTEMPT`)
	turn := decodeLines[client.Turn](t, sh.output(submit("--json", "--no-stream", "s", "x")...))[0]
	require.Equal(t, `{  "n":1e999, "t":"a\nb"} `+"\n2\n-rw-------\ns "+turn.GetTurnId()+" 1\n", turn.GetAnswer())
	sh.requireNoHistoryFile()
}

func TestWorkFailsTheTurnAlone(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	worker := sh.work(runInput)

	caller := sh.run(10, submit("s", `echo so far; echo first words >&2; yes noise | head -n 5000 >&2; echo last words >&2; exit 3`)...)
	require.Equal(t, "so far\n", caller.stdout.String())
	require.Regexp(t, `(?s)exit status 3: .*last words\n$`, caller.stderr.String())
	require.Less(t, len(caller.stderr.String()), 5000)
	worker.await(&worker.stderr, "(?m)^first words$")

	require.Contains(t, sh.run(10, submit("s", "yes 0123456789")...).stderr.String(), "output is over the limit of 4.0 MiB")
	require.Contains(t, sh.run(10, submit("s", "head -c 2200000 /dev/zero")...).stderr.String(), "as a JSON message, is over the limit")
	require.Empty(t, transcript(t, gateway, "s"))
	require.Equal(t, "fine\n", sh.output(submit("s", "echo fine")...))
	sh.requireNoHistoryFile()
}

func TestWorkOutlastsUnreadInputAndLeftoverChildren(t *testing.T) {
	t.Parallel()
	sh, _ := withServer(t)
	sh.work(`exec 3<&0; sleep 600 <&3 & echo $!`)
	child := sh.pipe(strings.Repeat("x", 200_000), submit("s")...).exits(0).prints(`^(\d+)\n$`)[1]
	requireGone(t, child)
}

func TestInterruptStopsTheProcessGroup(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	sh.work(`trap 'echo asked; exit' TERM; sh -c 'trap "" TERM; echo $$; exec sleep 600' & wait`)
	caller := sh.start(submit("s", "x")...)
	stubborn := caller.prints(`(\d+)\n`)[1]
	require.Contains(t, sh.output("interrupt", "s"), "turn ")

	want := stubborn + "\nasked\n"
	require.Equal(t, want, caller.exits(11).stdout.String())
	requireGone(t, stubborn)
	require.Equal(t, []sessionmodel.Message{codec.UserMessage("x"), codec.AssistantMessage(want)}, transcript(t, gateway, "s"))
}

func TestLostLeaseStopsTheProgram(t *testing.T) {
	t.Parallel()
	sh, _ := withServer(t)
	sh.work(`echo $$; exec sleep 600`, "--holder=the-holder", "--lease=9s")
	caller := sh.start(submit("s", "x")...)
	program := caller.prints(`(\d+)\n`)[1]
	require.Regexp(t, `Holder: +the-holder`, sh.output("show", "s"))
	sh.run(0, "yield", "--force", "s")
	caller.exits(13)
	requireGone(t, program)
}

func TestWorkDrains(t *testing.T) {
	t.Parallel()
	sh, _ := withServer(t)
	worker := sh.work(`echo begun; `+awaitGate+`; echo done`, "--shutdown-grace=10m")
	caller := sh.start(submit("s", "x")...)
	caller.prints("begun")
	worker.signal(syscall.SIGTERM).await(&worker.stderr, "draining")
	sh.openGate()
	worker.exits(0)
	require.Equal(t, "begun\ndone\n", caller.exits(0).stdout.String())
}

func TestWorkRunsAStoppedProgramAgainOnlyIfItHasAnAttemptLeft(t *testing.T) {
	t.Parallel()
	sh, _ := withServer(t)
	worker := sh.work(`printf hel; exec sleep 600`, "--shutdown-grace=0s")
	once, twice := sh.start(submit("once", "x")...), sh.start(submit("twice", "x", "--max-attempts=2")...)
	once.prints("hel")
	twice.prints("hel")
	worker.signal(syscall.SIGTERM).exits(0)
	sh.work(`echo hello $SESSIOND_ATTEMPT`)
	require.Equal(t, "hello 2\n", twice.exits(0).stdout.String())
	require.Contains(t, once.exits(13).stderr.String(), "shut down")
	require.Contains(t, sh.start("list", "--json").exits(0).stdout.String(), "TURN_STATE_HOLDER_LOST")
	require.Regexp(t, `Last turn: .*holder_lost.*\nLast error: +SHUTDOWN`, sh.start("show", "once").exits(0).stdout.String())
	require.Regexp(t, `(?m)^once .* holder_lost$`, sh.start("list").exits(0).stdout.String())
}

func TestSecondSignalLeavesNothingOfTheWorker(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	worker := sh.work(`trap "" TERM; sleep 600 & echo $!; wait`, "--shutdown-grace=10m", "--lease=10m")
	child := sh.start(submit("s", "x")...).prints(`(\d+)\n`)[1]
	worker.signal(syscall.SIGINT).await(&worker.stderr, "draining")
	worker.signal(syscall.SIGINT).exits(130)
	requireGone(t, child)
	sh.requireNoHistoryFile()

	status, err := gateway.GetStatus(t.Context(), "s")
	require.NoError(t, err)
	require.NotNil(t, status.GetRunningTurn(), "the turn is left for its next attempt")
}

func TestAKilledWorkerLeavesNoChildAndNoHistory(t *testing.T) {
	t.Parallel()
	sh, _ := withServer(t)
	worker := sh.work(`sleep 600 & echo $!; wait`, "--lease=10m")
	child := sh.start(submit("s", "x")...).prints(`(\d+)\n`)[1]
	worker.signal(syscall.SIGKILL)
	requireGone(t, child)
	require.Eventually(t, func() bool { return len(sh.historyFiles()) == 0 }, patience, tick)
}

func TestWorkBoundsItsConcurrency(t *testing.T) {
	t.Parallel()
	sh, gateway := withServer(t)
	var turns []*client.Turn
	for i := range 3 {
		turn, err := gateway.Submit(t.Context(), client.Submission{SessionID: strconv.Itoa(i), Agent: "a", Input: "x"})
		require.NoError(t, err)
		turns = append(turns, turn)
	}
	sh.work(`mkdir alone && sleep 0.1 && rmdir alone`, "--concurrency=1")
	for _, turn := range turns {
		sh.run(0, "tail", turn.GetSessionId(), "--turn", turn.GetTurnId())
	}
}

func TestWorkRefusesABadStart(t *testing.T) {
	t.Parallel()
	sh, _ := withServer(t)
	for want, args := range map[string][]string{
		`"no-such-program"`: {"--", "no-such-program"},
		"--concurrency":     {"--concurrency=0", "--", "cat"},
		"the lease":         {"--lease=1h", "--", "cat"},
		"after --":          {"--"},
	} {
		require.Contains(t, sh.run(2, append([]string{"work", "--agent=a"}, args...)...).stderr.String(), want)
	}
}
