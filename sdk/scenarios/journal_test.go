//go:build scenarios

package scenarios

import (
	"net/http"
	"strconv"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
)

var journalScenarios = []scenario{
	paidTwice, inDoubt, stepErrors, stepsThroughLostCalls, cancelledSteps, stepsOfAPlainHandler, usageOfSteps,
	usageBetweenAndWithinSteps, stateWaitsForACompaction, historyPutBack, refusedTakeInput, moreWaitsThanFit,
	journalOfTwoPages, durableHistory, durableTurnInARequest,
}

func paidTwice(s *scene) {
	d := s.startWorker(durable)
	steps := []fields{tool("refund"), failUnless("model"), answerResult("refund")}
	retried := s.ends(s.submit(steps...), client.TurnFailed)
	other := client.Submission{SessionID: s.session + "-asks"}
	left := s.ends(s.submitAs(other, steps...), client.TurnFailed)
	d.open("model")

	retry := s.ends(d.call("retry", fields{"turnId": retried.TurnId}).turn(), client.TurnSucceeded)
	require.Equal(s, "refund done", retry.Answer)
	require.Empty(s, d.startOf(retry).Unfinished, "its own chain is not news to it")
	d.call("retry", fields{"turnId": retry.TurnId}).refused("NOT_RETRYABLE")

	told := decodeEach[sessionv1.UnfinishedTurn](s, d.startOf(s.submitAs(other, answer("did it work?"))).Unfinished)
	require.Len(s, told, 1)
	require.Equal(s, []string{left.TurnId, left.Input}, []string{told[0].TurnId, told[0].Input})
	require.Len(s, told[0].Steps, 1)
	require.Equal(s, []string{"refund", `"refund done"`}, []string{told[0].Steps[0].Name, told[0].Steps[0].Result})
	require.Empty(s, d.startOf(s.submitAs(other)).Unfinished, "a turn has succeeded since")
	require.Equal(s, []string{"refund", "refund"}, d.effects(), "one in each session")
}

func inDoubt(s *scene) {
	direct := s.url
	s.behindWire().On("EndStep", func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		if wiretest.Decode(s, request, new(sessionv1.EndStepRequest)).Name == "plan" {
			return send()
		}
		return wiretest.Hang(request, send)
	})
	killed := s.startWorker(with(durable, "leaseMs", 5000))
	refund := s.submit(model("plan", spend(7)), tool("refund"))
	reply := s.submitAs(client.Submission{SessionID: s.session + "-repeatable"}, model("reply"))
	for range 3 {
		killed.note("effect")
	}
	require.NoError(s, killed.Process.Kill())

	s.url = direct
	d := s.startWorker(durable)
	refund = s.ends(refund, client.TurnFailed)
	require.Equal(s, "STEP_IN_DOUBT", d.result("refund"))
	require.Equal(s, "STEP_IN_DOUBT", refund.Error.Reason)
	require.EqualValues(s, 2, refund.Attempt)
	require.EqualValues(s, 1, refund.StepsInDoubt)
	require.EqualValues(s, 7, refund.Usage.GetTotalTokens(), "what the killed attempt used")
	require.EqualValues(s, 7, s.record().Totals.TotalTokens)
	require.Equal(s, map[string]string{"plan": "ENDED", "refund": "IN_DOUBT"}, s.journalOf(refund))
	s.ends(reply, client.TurnSucceeded)
	require.Equal(s, []string{"reply"}, d.effects())
}

func stepErrors(s *scene) {
	d := s.startWorker(durable)
	failed := s.ends(s.submit(caught(tool("charge", failUnless("g"))), model("reply", failUnless("g"))), client.TurnFailed)
	require.Equal(s, []string{"ERROR", "ERROR", "ERROR"}, []string{d.result("charge"), d.result("reply"), failed.Error.Reason})
	d.open("g")
	s.ends(d.call("retry", fields{"turnId": failed.TurnId}).turn(), client.TurnSucceeded)
	require.Equal(s, []string{"ERROR", `"reply done"`}, []string{d.result("charge"), d.result("reply")})

	// Only a retry runs a failed step again. A resumption replays its error.
	s.ends(s.approve(s.submit(caught(model("broken", fail("no"))), ask("go")), "go"), client.TurnSucceeded)
	require.Equal(s, []string{"ERROR", "ERROR"}, []string{d.result("broken"), d.result("broken")})

	require.Contains(s, s.ends(s.submit(tool("loud", fail("the tool broke"))), client.TurnFailed).Error.Message, "the tool broke")
	for _, again := range []fields{model("twice"), ask("twice")} {
		require.Equal(s, "DUPLICATE_STEP", s.ends(s.submit(model("twice"), again), client.TurnFailed).Error.Reason)
	}
	require.Equal(s, []string{"charge", "reply", "reply", "broken", "loud", "twice", "twice"}, d.effects())

	s.ends(s.submit(model("waits", ask("inside"))), client.TurnFailed)
	s.ends(s.submit(suspend), client.TurnFailed)
}

func stepsThroughLostCalls(s *scene) {
	wire := s.loseCalls("BeginStep", "EndStep", "TakeInput", "Answer", "Submit")
	d := s.startWorker(durable)
	failed := s.ends(s.submit(tool("refund", spend(5)), model("reply"), takeInput("more"), failUnless("g"), ask("go")), client.TurnFailed)
	require.Equal(s, 3, wire.Count("BeginStep"), "a repeatable step needs none")
	d.open("g")
	asking := s.ends(d.call("retry", fields{"turnId": failed.TurnId}).turn(), client.TurnSuspended)
	s.ends(d.call("answer", fields{"turnId": asking.TurnId, "name": "go", "answer": "yes"}).turn(), client.TurnSucceeded)
	require.Equal(s, 3, wire.Count("BeginStep"), "nor does one that has ended")
	require.Equal(s, []string{"refund", "reply"}, d.effects())
	require.EqualValues(s, 5, s.record().Totals.TotalTokens)
	require.EqualValues(s, 3, s.record().Totals.TurnCount)

	wire.On("EndStep", func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		earlier := wiretest.Decode(s, request, new(sessionv1.EndStepRequest))
		earlier.Result = `"the first"`
		_, err := s.holders.EndStep(s.ctx, earlier)
		assert.NoError(s, err)
		return send()
	})
	require.Equal(s, "the first", s.ends(s.submit(model("raced"), answerResult("raced")), client.TurnSucceeded).Answer)

	wire.On("EndStep", wiretest.InTurn(wiretest.Fail(fault.TooLarge.Errorf("the result is too large"))))
	s.ends(s.approve(s.submit(caught(model("large")), ask("go")), "go"), client.TurnSucceeded)
	require.Equal(s, []string{"TOO_LARGE", "TOO_LARGE"}, []string{d.result("large"), d.result("large")})
	require.Equal(s, []string{"refund", "reply", "raced", "large"}, d.effects())
}

// The interrupt finds one step inside its function, and one whose result has not yet been stored.
func cancelledSteps(s *scene) {
	ending, cancelled := make(chan struct{}), make(chan struct{})
	noteEnding := sync.OnceFunc(func() { close(ending) })
	s.behindWire().On("EndStep", wiretest.InTurn(func(*http.Request, wiretest.Sender) (*http.Response, error) {
		noteEnding()
		select {
		case <-cancelled:
		case <-s.ctx.Done():
		}
		return nil, wiretest.ErrCut
	}))
	d := s.startWorker(durable)
	turn := s.submit(parallel(tool("finished"), caught(tool("cut", pause("g")))), tool("later"))
	d.note("paused")
	s.await("the first result", ending)
	must(s.witness.Interrupt(s.ctx, s.session, turn.TurnId))(s)
	d.note("cancelled")
	close(cancelled)
	require.EqualValues(s, 1, s.ends(turn, client.TurnInterrupted).StepsInDoubt)
	require.Equal(s, map[string]string{"finished": "ENDED", "cut": "IN_DOUBT"}, s.journalOf(turn))

	s.ends(d.call("retry", fields{"turnId": turn.TurnId}).turn(), client.TurnSucceeded)
	require.Equal(s, "STEP_IN_DOUBT", d.result("cut"))
	require.ElementsMatch(s, []string{"finished", "cut", "later"}, d.effects())
}

func stepsOfAPlainHandler(s *scene) {
	d := s.startWorker(nil)
	turn := s.submit(parallel(tool("a", pause("g")), model("b", pause("g"))), failUnless("h"), answerResult("a"))
	d.note("paused")
	d.note("paused")
	d.open("g")
	s.ends(turn, client.TurnFailed)
	d.open("h")
	require.Equal(s, "a done", s.ends(d.call("retry", fields{"turnId": turn.TurnId}).turn(), client.TurnSucceeded).Answer)
	require.ElementsMatch(s, []string{"a", "b"}, d.effects())

	require.Regexp(s, "(?i)durable", s.ends(s.submit(ask("go")), client.TurnFailed).Error.Message)
}

func usageOfSteps(s *scene) {
	s.startWorker(with(durable, "maxTokens", 100))
	first := s.submit(model("plan", spend(60)), ask("go"), model("reply", spend(30)), spend(20))
	second := s.ends(s.approve(first, "go"), client.TurnFailed)
	require.Equal(s, "TOKEN_BUDGET_EXCEEDED", second.Error.Reason, "a step that is replayed counts towards the limit")
	require.EqualValues(s, 60, s.ends(first, client.TurnSuspended).Usage.GetTotalTokens())
	require.EqualValues(s, 50, second.Usage.GetTotalTokens())
	require.EqualValues(s, 110, s.record().Totals.TotalTokens)
	require.EqualValues(s, 3, s.record().Totals.Iterations)
}

func usageBetweenAndWithinSteps(s *scene) {
	s.startWorker(with(durable, "maxTokens", 100))
	s.ends(s.approve(s.submit(spend(60), model("plan", spend(1)), ask("go"), spend(1)), "go"), client.TurnSucceeded)
	require.EqualValues(s, 122, s.record().Totals.TotalTokens, "both runs have spent the 60")

	for _, outer := range []func(string, ...fields) fields{model, tool} {
		nested := s.submit(outer("outer", model("inner", spend(60))), ask("go"), spend(50))
		require.Equal(s, "TOKEN_BUDGET_EXCEEDED", s.ends(s.approve(nested, "go"), client.TurnFailed).Error.Reason)
	}
	require.EqualValues(s, 122+2*110, s.record().Totals.TotalTokens)
}

func stateWaitsForACompaction(s *scene) {
	s.startWorker(durable)
	s.ends(s.submit(add("0"), add("1"), setState("whole")), client.TurnSucceeded)
	compacting := s.ends(s.submit(truncate(0), add("2"), setState("compacted"), checkpoint, ask("go"), checkpoint), client.TurnSuspended)
	s.transcriptIs("0", "1")
	require.Equal(s, "whole", s.record().State)
	s.ends(s.approve(compacting, "go"), client.TurnSucceeded)
	s.transcriptIs("2")
	require.Equal(s, "compacted", s.record().State)

	s.ends(s.submit(setState("alone"), checkpoint, fail("no")), client.TurnFailed)
	require.Equal(s, "alone", s.record().State)
}

func historyPutBack(s *scene) {
	s.startWorker(durable)
	s.ends(s.submit(add("0"), add("1")), client.TurnSucceeded)
	s.ends(s.submit(truncate(0), add("0"), add("1"), add("2"), ask("go")), client.TurnSuspended)
	s.transcriptIs("0", "1", "2")
}

func refusedTakeInput(s *scene) {
	s.behindWire().On("TakeInput", wiretest.InTurn(wiretest.Fail(fault.InvalidField.Errorf("refused"))))
	s.startWorker(durable)
	require.Empty(s, s.journalOf(s.ends(s.submit(takeInput("more")), client.TurnFailed)))
}

func moreWaitsThanFit(s *scene) {
	var asks []fields
	for n := range limits.Waits + 1 {
		asks = append(asks, ask(strconv.Itoa(n)))
	}
	s.startWorker(durable)
	first := s.ends(s.submit(fields{"do": "waitAll", "name": "all", "steps": asks}), client.TurnSuspended)
	require.Len(s, first.Waits, limits.Waits)
	for _, wait := range first.Waits {
		must(s.witness.Answer(s.ctx, client.Answer{SessionID: s.session, TurnID: first.TurnId, Name: wait.Name}))(s)
	}
	s.ends(s.approve(first, strconv.Itoa(limits.Waits)), client.TurnSucceeded)
}

func journalOfTwoPages(s *scene) {
	var steps []fields
	for n := range limits.PageSize + 1 {
		steps = append(steps, model(strconv.Itoa(n)))
	}
	d := s.startWorker(durable)
	turn := s.ends(s.approve(s.submit(parallel(steps...), ask("go")), "go"), client.TurnSucceeded)
	require.Equal(s, len(steps), len(d.effects()))
	require.Equal(s, len(steps)+1, len(listOf[sessionv1.Step](d.call("listSteps", fields{"turnId": turn.TurnId}))))
}

func durableHistory(s *scene) {
	d := s.startWorker(durable)
	s.ends(s.submit(add("0"), setState("before")), client.TurnSucceeded)
	first := s.ends(s.submit(add("1"), setState("during"), checkpoint, add("2"), ask("go"), add("3")), client.TurnSuspended)
	s.transcriptIs("0", "1", "2")
	second := s.ends(s.approve(first, "go"), client.TurnSucceeded)
	started := d.startOf(second)
	require.Equal(s, []string{"0"}, started.History)
	require.Equal(s, []string{"before", first.Input}, []string{started.State, started.Input})
	s.transcriptIs("0", "1", "2", "3")
	entries := must(s.witness.ReadTranscript(s.ctx, s.session, client.TranscriptFilter{}))(s)
	require.Equal(s, first.TurnId, entries[2].TurnId, "the replay wrote none of the chain's messages again")

	// The replay first writes a message that differs from the stored one.
	changing := s.ends(s.submit(add("4"), checkpoint, truncate(4), add("5"), ask("go"), add("6")), client.TurnSuspended)
	s.transcriptIs("0", "1", "2", "3", "5")
	s.ends(s.approve(changing, "go"), client.TurnSucceeded)
	s.transcriptIs("0", "1", "2", "3", "5", "6")

	compacting := s.ends(s.submit(truncate(1), add("7"), checkpoint, ask("go"), add("8")), client.TurnSuspended)
	s.transcriptIs("0", "1", "2", "3", "5", "6")
	s.ends(s.approve(compacting, "go"), client.TurnSucceeded)
	s.transcriptIs("0", "7", "8")

	started = d.startOf(s.submit())
	require.Equal(s, []string{"0", "7", "8"}, started.History)
	require.Equal(s, "during", started.State)
}

// The turn begins in a request, is resumed by a worker that shuts down, and ends on another.
func durableTurnInARequest(s *scene) {
	d := s.startDriver()
	d.call("newWorker", with(durable, "shutdownGraceMs", 100)).ok()
	asking := d.call("runTurn", fields{"input": script(tool("quote"), add("1"), ask("go"), tool("refund"), pause("g"), add("2"))}).turn()
	require.Equal(s, client.TurnSuspended, asking.State)
	d.call("runTurn", fields{"input": script()}).refused(client.ErrBusy)
	resumed := s.approve(asking, "go")
	d.send("run", nil)
	d.note("paused")
	d.call("close", nil).ok()
	require.Equal(s, []string{"quote", "refund"}, d.effects())

	next := s.startWorker(durable)
	next.open("g")
	require.EqualValues(s, 2, s.ends(resumed, client.TurnSucceeded).Attempt)
	require.Empty(s, next.effects())
	s.transcriptIs("1", "2")
}
