//go:build scenarios

package scenarios

import (
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/sdk/scenarios/internal/process"
)

var stopScenarios = []scenario{stoppedTurnIsKept, stopMeansAll, deadlines, deafHandler, silentTask}

func stoppedTurnIsKept(s *scene) {
	s.use(process.StartServer(s.T, s.binary, s.TempDir(), "", "--turn-retention=1s", "--turn-expiry-interval=200ms"))
	d := s.startWorker(nil)
	turn := s.submit(tool("calendar"), emit("Monday: "), pause("g"))
	d.note("paused")
	d.call("interrupt", nil).ok()
	s.until("the turn retention has passed", func() bool { return s.ends(turn, client.TurnInterrupted).Expired })

	kept := d.call("wait", fields{"turnId": turn.TurnId}).turn()
	require.Equal(s, turn.Input, kept.Input)
	require.Equal(s, []string{"Monday: "}, kept.Partial)
	require.Equal(s, map[string]string{"calendar": "ENDED"}, s.journalOf(turn))
	told := decodeEach[sessionv1.UnfinishedTurn](s, d.startOf(s.submit()).Unfinished)
	require.Len(s, told, 1)
	require.Equal(s, client.TurnInterrupted, told[0].State)
	require.Equal(s, turn.Input, told[0].Input)
	require.Equal(s, []string{"Monday: "}, told[0].Partial)
}

func stopMeansAll(s *scene) {
	s.loseCalls("Interrupt")
	d := s.startWorker(nil)
	running := s.submit(pause("g"))
	d.note("paused")
	var queued, returned []string
	for _, text := range []string{"1", "2", "3"} {
		queued = append(queued, s.submit(add(text)).Input)
	}
	for _, turn := range listOf[client.Turn](d.call("interruptAll", nil)) {
		returned = append(returned, s.ends(turn, client.TurnInterrupted).Input)
		require.Equal(s, returned[len(returned)-1], turn.Input)
	}
	require.Equal(s, queued, returned)
	s.ends(running, client.TurnInterrupted)
	s.ends(s.submit(add("4")), client.TurnSucceeded)
	s.transcriptIs("4")
}

func deadlines(s *scene) {
	d := s.startWorker(fields{"maxWallClockMs": 4000})
	for reason, turn := range map[string]*client.Turn{
		"DEADLINE_EXCEEDED":   d.call("submit", fields{"input": script(pause("DEADLINE_EXCEEDED")), "timeoutMs": 2000}).turn(),
		"WALL_CLOCK_EXCEEDED": s.submitAs(client.Submission{SessionID: s.session + "-budget"}, pause("WALL_CLOCK_EXCEEDED")),
	} {
		require.Equal(s, reason, s.ends(turn, client.TurnFailed).Error.Reason)
		require.Equal(s, reason, d.take("the cancellation", func(l line) bool { return l.Note == "cancelled" && l.Gate == reason }).Cause)
	}
}

// The worker has one slot, and only it can free that.
func deafHandler(s *scene) {
	d := s.startWorker(fields{"concurrency": 1, "interruptGraceMs": 200})
	deaf := s.submit(add("1"), fields{"do": "hang", "gate": "g"}, model("late"))
	next := s.submit(add("2"))
	d.note("paused")
	d.call("interrupt", fields{"turnId": deaf.TurnId}).ok()
	s.ends(deaf, client.TurnInterrupted)
	s.ends(next, client.TurnSucceeded)

	d.open("g")
	require.False(s, d.note("woke").Wrote)
	s.ends(s.submit(add("3")), client.TurnSucceeded)
	s.transcriptIs("2", "3")
	require.Empty(s, d.effects())
}

func silentTask(s *scene) {
	s.use(process.StartServer(s.T, s.binary, s.TempDir(), "", "--task-timeout=3s"))
	killed := s.startWorker(fields{"taskHeartbeatMs": 200, "leaseMs": 4000})
	start := func(name string, tokens int) fields {
		return fields{"do": "startTask", "text": name, "gate": name, "tokens": tokens}
	}
	killed.open("finished")
	s.ends(s.submit(with(start("told", 1), "lostInput", "the export was lost"), start("untold", 20), with(start("finished", 300), "lostInput", "wrong")), client.TurnSucceeded)
	tasksIn := func(state client.TaskState) (count int) {
		for _, err := range s.witness.ListTasks(s.ctx, client.TaskFilter{SessionID: s.session, State: state}) {
			require.NoError(s, err)
			count++
		}
		return count
	}
	s.until("the tasks' usage is counted", func() bool { return tasksIn(client.TaskCompleted) == 1 && s.record().Totals.TotalTokens == 321 })
	require.NoError(s, killed.Process.Kill())

	require.Equal(s, "the export was lost", s.startWorker(nil).note("started").Input)
	s.until("both tasks have failed", func() bool { return tasksIn(client.TaskFailed) == 2 })
	s.ends(s.submit(), client.TurnSucceeded)
	require.Len(s, must(s.turns.ListTurns(s.ctx, &sessionv1.ListTurnsRequest{SessionId: s.session}))(s).Turns, 3)
	require.EqualValues(s, 321, s.record().Totals.TotalTokens)
}
