//go:build scenarios

package scenarios

import (
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
)

var waitScenarios = []scenario{approvalAndBystander, refusedAnswers, subAgents, concurrentWaits, timers, grants, followEvents}

const (
	toEnd      = "FOLLOW_TO_END"
	toQuestion = "FOLLOW_TO_QUESTION"
)

func answering(turn *client.Turn, name, answer string) fields {
	return fields{"sessionId": turn.SessionId, "turnId": turn.TurnId, "name": name, "answer": answer}
}

func approvalAndBystander(s *scene) {
	first := s.startWorker(durable)
	asking := s.ends(s.submit(add(`"asked"`), ask("approve"), tool("refund"), addResult("approve"), answer("refunded")), client.TurnSuspended)
	require.Len(s, asking.Waits, 1)
	require.Equal(s, "approve?", asking.Waits[0].Question)
	report := s.submit(add(`"report"`))
	first.call("submit", fields{"input": script(), "rejectIfBusy": true}).refused(client.ErrBusy)
	first.call("close", nil).ok()
	require.Empty(s, first.effects())

	d := s.startWorker(durable)
	ended := d.send("wait", fields{"turnId": asking.TurnId, "follow": toEnd})
	require.Equal(s, asking.TurnId, d.call("wait", fields{"turnId": asking.TurnId, "follow": toQuestion}).turn().TurnId)
	resumed := d.call("answer", answering(asking, "approve", "yes")).turn()
	last := ended().turn()
	require.Equal(s, []string{resumed.TurnId, "refunded"}, []string{last.TurnId, last.Answer})
	s.ends(report, client.TurnSucceeded)
	s.transcriptIs(`"asked"`, `"yes"`, `"report"`)
	require.Equal(s, []string{"refund"}, d.effects())
}

func refusedAnswers(s *scene) {
	d := s.startWorker(durable)
	first := s.ends(s.submit(ask("first"), ask("second"), tool("refund")), client.TurnSuspended)
	d.call("answer", answering(first, "second", "yes")).refused("WAIT_NOT_FOUND")
	second := s.ends(d.call("answer", answering(first, "first", "yes")).turn(), client.TurnSuspended)
	require.Equal(s, second.TurnId, d.call("answer", answering(first, "first", "yes")).turn().TurnId)
	d.call("answer", answering(first, "first", "no")).refused("ALREADY_ANSWERED")

	s.ends(d.call("submit", fields{"input": script(), "onBusy": "ON_BUSY_INTERRUPT"}).turn(), client.TurnSucceeded)
	d.call("answer", answering(second, "second", "yes")).refused("WAIT_CANCELLED")
	require.Empty(s, d.effects())
}

func subAgents(s *scene) {
	d := s.startWorker(durable)
	both := fields{"do": "waitAll", "name": "all", "steps": []fields{
		s.subAgent("left", pause("g"), answer("L")), s.subAgent("right", pause("g"), answer("R")), ask("go"),
	}}
	turn := s.ends(s.submit(both, caught(s.subAgent("broken", tool("twice"), tool("twice"))), s.subAgent("last", answer("done")), answerResult("last")), client.TurnSuspended)
	require.Len(s, turn.Waits, 3)
	d.note("paused")
	d.note("paused")
	require.Equal(s, s.session, must(s.witness.GetRecord(s.ctx, turn.Waits[0].Call.GetSessionId()))(s).Parent.GetSessionId())
	require.JSONEq(s, "null", string(d.call("answer", answering(turn, "go", "yes")).Result))
	d.open("g")

	require.Equal(s, "done", d.call("wait", fields{"turnId": turn.TurnId, "follow": toQuestion}).turn().Answer)
	require.Equal(s, `["L","R","yes"]`, d.result("all"))
	require.Equal(s, "DUPLICATE_STEP", d.result("broken"), "the sub-agent's reason")

	stopped := s.submit(s.subAgent("slow", pause("h")))
	d.take("the sub-agent's pause", func(l line) bool { return l.Note == "paused" && l.Gate == "h" })
	d.call("interrupt", fields{"turnId": stopped.TurnId}).ok()
	require.Equal(s, "INTERRUPTED", d.note("cancelled").Cause)
}

// How many suspensions it takes, and before which of them the step starts, is up to the language.
func concurrentWaits(s *scene) {
	d := s.startWorker(durable)
	turn := s.submit(parallel(tool("slow", pause("g")), ask("a"), ask("b"), s.subAgent("c", answer("C"))), addResult("a"), addResult("b"), addResult("c"))
	for turn.EndedAt == nil || turn.State == client.TurnSuspended {
		d.send("wait", fields{"turnId": turn.TurnId, "follow": toQuestion})
		waiting := d.lastID
		next := d.take("a pause or a question", func(l line) bool { return l.Note == "paused" || l.ID == waiting })
		if next.Note == "paused" {
			require.NotNil(s, s.status().RunningTurn, "the suspension waits for the step")
			d.open("g")
			continue
		}
		turn = reply{s, next}.turn()
		for _, wait := range turn.Waits {
			if wait.Call == nil {
				d.call("answer", answering(turn, wait.Name, wait.Name+"!")).ok()
			}
		}
	}
	s.ends(turn, client.TurnSucceeded)
	s.transcriptIs(`"a!"`, `"b!"`, `"C"`)
	require.Equal(s, []string{"slow"}, d.effects())
}

func timers(s *scene) {
	d := s.startWorker(durable)
	due := time.Now().Add(2 * time.Second).Truncate(time.Millisecond)
	later := d.call("submit", fields{"sessionId": s.session + "-later", "input": script(), "notBefore": due.UTC().Format(time.RFC3339Nano)}).turn()
	require.WithinDuration(s, due, later.NotBefore.AsTime(), time.Millisecond)

	sleeping := s.ends(s.submit(fields{"do": "sleep", "name": "nap", "ms": 300}, with(ask("go"), "timeoutMs", 300)), client.TurnSuspended)
	last := d.call("wait", fields{"turnId": sleeping.TurnId, "follow": toEnd}).turn()
	require.Equal(s, "WAIT_TIMED_OUT", last.Error.GetReason())
	require.Equal(s, []string{"null", "WAIT_TIMED_OUT"}, []string{d.result("nap"), d.result("go")})
	require.GreaterOrEqual(s, last.StartedAt.AsTime().Sub(sleeping.EndedAt.AsTime()), 600*time.Millisecond)
	d.call("answer", fields{"turnId": last.Resumes, "name": "go", "answer": "yes"}).refused("ALREADY_ANSWERED")

	require.False(s, s.ends(later, client.TurnSucceeded).StartedAt.AsTime().Before(later.NotBefore.AsTime()))
}

func grants(s *scene) {
	d := s.startWorker(durable)
	steps := []fields{with(ask("approve"), "grant", "refunds"), answerResult("approve")}
	for scope, grantee := range map[string]fields{"SCOPE_SESSION": {"agent": nil}, "SCOPE_AGENT": {"sessionId": nil}} {
		listed := func() []*sessionv1.Grant { return listOf[sessionv1.Grant](d.call("listGrants", grantee)) }
		asking := s.ends(s.submit(steps...), client.TurnSuspended)
		s.ends(d.call("answer", with(answering(asking, "approve", "always"), "remember", scope)).turn(), client.TurnSucceeded)
		s.until("the answer is remembered", func() bool { return len(listed()) == 1 })
		require.Equal(s, "refunds", listed()[0].Name)
		require.Equal(s, "always", s.follow(s.submit(steps...), client.TurnSucceeded).Answer)

		d.call("revokeGrant", with(grantee, "grant", "refunds")).ok()
		require.Empty(s, listed())
	}
	s.follow(s.submit(steps...), client.TurnSuspended)
}

// Every connection is cut after a few events, so the reader resumes in each of the chain's turns and between them.
func followEvents(s *scene) {
	wire := s.behindWire()
	wire.On("Events", wiretest.CutReply(600, wiretest.ErrCut))
	d := s.startWorker(durable)
	steps, texts := emitNumbers(1, 30)
	turn := s.submit(model("a", steps[:10]...), ask("go"), model("b", steps[10:20]...), s.subAgent("sub"), model("c", steps[20:]...), answer("done"))
	whole := d.send("events", fields{"turnId": turn.TurnId, "follow": toEnd})
	require.Equal(s, texts[:10], dataOf(listOf[client.Event](d.call("events", fields{"turnId": turn.TurnId, "follow": toQuestion}))))
	s.approve(turn, "go")

	events := listOf[client.Event](whole())
	require.Equal(s, texts, dataOf(events))
	require.Len(s, events, len(texts)+6, "with the start and the result of three turns")
	require.Equal(s, "done", events[len(events)-1].Turn.GetAnswer())
	require.Greater(s, wire.Count("Events"), 3)
}
