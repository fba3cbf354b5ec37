//go:build scenarios

package scenarios

import (
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
)

var workerScenarios = []scenario{
	renewalThroughASilentTurn, historyAndCheckpoints, interrupts, drainFinishesTurns, drainStopsTurns, labels,
	idleReleaseAndYield, concurrency, suspendAndResume, budget, backgroundTasks, traceContext,
}

func renewalThroughASilentTurn(s *scene) {
	d := s.startWorker(fields{"leaseMs": 2000})
	turn := s.submit(pause("g"))
	d.note("paused")
	firstExpiry := s.status().LeaseExpiresAt.AsTime()
	s.until("the lease has been renewed for twice its length", func() bool {
		return s.status().LeaseExpiresAt.AsTime().Sub(firstExpiry).Seconds() > 4
	})
	d.open("g")
	require.EqualValues(s, 1, s.ends(turn, client.TurnSucceeded).Attempt)
}

func historyAndCheckpoints(s *scene) {
	d := s.startWorker(nil)
	s.ends(s.submit(add("1"), add("2"), setState("first")), client.TurnSucceeded)
	require.Empty(s, d.note("started").History)

	failed := s.ends(s.submit(truncate(1), add("3"), checkpoint, add("4"), setState("dropped"), fail("the tool broke")), client.TurnFailed)
	require.Equal(s, []string{"1", "2"}, d.note("started").History)
	require.Equal(s, "ERROR", failed.Error.Reason)
	require.Contains(s, failed.Error.Message, "the tool broke")
	s.transcriptIs("1", "3")

	refused := s.ends(s.submit(add("5"), add("not JSON")), client.TurnFailed)
	require.Equal(s, "INVALID_FIELD", refused.Error.Reason)
	d.note("started")

	s.ends(s.submit(add("6"), checkpoint, truncate(0), add("7"), setState("")), client.TurnSucceeded)
	started := d.note("started")
	require.Equal(s, []string{"1", "3"}, started.History)
	require.Equal(s, "first", started.State)
	require.Empty(s, s.record().State)
	s.transcriptIs("7")
}

func interrupts(s *scene) {
	d := s.startWorker(nil)
	dropped := s.submit(add("1"), pause("a"))
	queued := s.submit(add("2"))
	kept := s.submit(add("3"), answer("partial"), fields{"do": "pause", "gate": "b", "keepChanges": true}, add("4"))
	d.note("paused")
	require.Equal(s, client.TurnInterrupted, d.call("interrupt", fields{"turnId": queued.TurnId}).turn().State)

	require.Equal(s, dropped.TurnId, d.call("interrupt", nil).turn().TurnId)
	require.Equal(s, "INTERRUPTED", d.note("cancelled").Cause)
	s.ends(dropped, client.TurnInterrupted)

	d.note("paused")
	d.call("interrupt", fields{"turnId": kept.TurnId}).ok()
	require.Equal(s, "partial", s.ends(kept, client.TurnInterrupted).Answer)
	s.transcriptIs("3")

	s.until("no turn runs", func() bool { return s.status().RunningTurn == nil })
	require.JSONEq(s, "null", string(d.call("interrupt", nil).Result))
	s.ends(s.submit(), client.TurnSucceeded)
}

func drainFinishesTurns(s *scene) {
	d := s.startDriver()
	d.call("newWorker", nil).ok()
	run := d.send("run", nil)
	s.ends(s.submit(), client.TurnSucceeded)
	busy := client.Submission{SessionID: s.session + "-busy"}
	running, queued := s.submitAs(busy, pause("g")), s.submitAs(busy)
	d.note("paused")

	closed := d.send("close", nil)
	s.until("the idle session is released", s.isReleased)
	d.open("g")
	closed().ok()
	run().ok()
	s.ends(running, client.TurnSucceeded)
	require.Equal(s, client.TurnQueued, must(s.witness.GetTurn(s.ctx, busy.SessionID, queued.TurnId))(s).State)
	require.Empty(s, must(s.witness.GetStatus(s.ctx, busy.SessionID))(s).Holder)
}

func drainStopsTurns(s *scene) {
	d := s.startWorker(fields{"shutdownGraceMs": 100})
	steps := []fields{add("1"), {"do": "pause", "gate": "g", "keepChanges": true}}
	turn := s.submitAs(client.Submission{SessionID: s.session, MaxAttempts: 2}, steps...)
	once := s.submitAs(client.Submission{SessionID: s.session + "once"}, steps...)
	d.note("paused")
	d.note("paused")
	d.call("close", nil).ok()
	require.Equal(s, "SHUTDOWN", d.note("cancelled").Cause)
	require.True(s, s.isReleased())
	s.transcriptIs()

	s.startWorker(nil).open("g")
	require.Equal(s, "SHUTDOWN", s.ends(once, client.TurnHolderLost).Error.Reason)
	require.EqualValues(s, 2, s.ends(turn, client.TurnSucceeded).Attempt)
	s.transcriptIs("1")
}

func labels(s *scene) {
	submit := func(region string) *client.Turn {
		return s.submitAs(client.Submission{SessionID: s.session, Labels: map[string]string{"region": region}})
	}
	s.submit()
	submit("eu")
	s.submit()
	last := submit("us")
	d := s.startWorker(nil)
	s.ends(last, client.TurnSucceeded)
	submit("eu") // The worker holds the session by now.
	require.Empty(s, d.note("started").Labels)
	for _, region := range []string{"eu", "eu", "us", "eu"} {
		started := d.note("started")
		require.Equal(s, region, started.Runtime)
		require.Equal(s, map[string]string{"region": region}, started.Labels)
	}
}

func idleReleaseAndYield(s *scene) {
	hasty := s.startWorker(fields{"idleReleaseMs": 200})
	s.ends(s.submit(add("1")), client.TurnSucceeded)
	s.until("the idle session is released", s.isReleased)
	hasty.call("close", nil).ok()

	d := s.startWorker(nil)
	turn := s.submit(pause("g"), add("2"))
	require.Equal(s, []string{"1"}, d.note("started").History)
	require.NoError(s, s.witness.RequestYield(s.ctx, s.session, client.YieldOptions{}))
	d.open("g")
	s.ends(turn, client.TurnSucceeded)
	s.until("the session is given up", s.isReleased)
}

func concurrency(s *scene) {
	d := s.startWorker(fields{"concurrency": 2})
	var turns []*client.Turn
	for _, suffix := range []string{"a", "b", "c", "d"} {
		turns = append(turns, s.submitAs(client.Submission{SessionID: s.session + suffix}, pause("g")))
	}
	d.note("paused")
	d.note("paused")
	d.open("g")
	for i, turn := range turns {
		turns[i] = s.ends(turn, client.TurnSucceeded)
	}
	for _, turn := range turns {
		running, moment := 0, turn.StartedAt.AsTime()
		for _, other := range turns {
			if !other.StartedAt.AsTime().After(moment) && other.EndedAt.AsTime().After(moment) {
				running++
			}
		}
		require.LessOrEqual(s, running, 2)
	}
}

func suspendAndResume(s *scene) {
	first := s.startWorker(nil)
	asked := s.ends(s.submit(setState("pending"), suspend, answer("may I?")), client.TurnSuspended)
	require.Equal(s, "may I?", asked.Answer)
	first.call("close", nil).ok()

	d := s.startWorker(nil)
	approval := fields{"input": script(), "resumes": asked.TurnId, "wait": true}
	require.Equal(s, client.TurnSucceeded, d.call("submit", approval).turn().State)
	started := d.note("started")
	require.Equal(s, asked.TurnId, started.Resumes)
	require.Equal(s, "pending", started.State)
	d.call("submit", approval).refused(client.ErrNotResumable)
}

func budget(s *scene) {
	s.startWorker(fields{"maxTokens": 100})
	s.ends(s.submit(spend(99)), client.TurnSucceeded)
	spent := s.ends(s.submit(add("1"), spend(60), spend(40), spend(1)), client.TurnFailed)
	require.Equal(s, "TOKEN_BUDGET_EXCEEDED", spent.Error.Reason)
	require.EqualValues(s, 199, s.record().Totals.TotalTokens)
	require.EqualValues(s, 3, s.record().Totals.Iterations)
	s.transcriptIs()
}

func backgroundTasks(s *scene) {
	d := s.startWorker(fields{"taskHeartbeatMs": 100, "shutdownGraceMs": 100})
	start := func(name string) fields { return fields{"do": "startTask", "text": name, "gate": name} }
	s.ends(s.submit(start("finished"), start("killed"), start("drained")), client.TurnSucceeded)
	task := func(name string) *client.Task {
		for task, err := range s.witness.ListTasks(s.ctx, client.TaskFilter{SessionID: s.session}) {
			require.NoError(s, err)
			if task.Name == name {
				return task
			}
		}
		s.Fatalf("there is no task %s", name)
		return nil
	}
	require.Equal(s, client.TaskRunning, task("finished").State)
	d.open("finished")
	s.until("the task completes", func() bool { return task("finished").State == client.TaskCompleted })

	must(s.witness.KillTask(s.ctx, task("killed").TaskId))(s)
	cancelled := d.note("cancelled")
	require.Equal(s, []string{"killed", "TASK_ENDED"}, []string{cancelled.Gate, cancelled.Cause})

	d.call("close", nil).ok()
	require.Equal(s, "SHUTDOWN", d.note("cancelled").Cause)
	require.Equal(s, client.TaskKilled, task("drained").State)
}

func traceContext(s *scene) {
	const traceID = "5e5510d0000000000000000000000abc"
	d := s.startWorker(nil)
	d.call("submit", fields{"input": script(), "wait": true, "traceparent": "00-" + traceID + "-00000000000000aa-01"}).ok()
	require.Equal(s, traceID, d.note("started").TraceID)
	d.call("submit", fields{"input": script(), "wait": true}).ok()
	require.Empty(s, d.note("started").TraceID)
}
