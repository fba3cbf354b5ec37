package records_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

func TestAStepIsNewToItsAttemptAndInDoubtToTheNext(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		first := r.attempt(new(beginRun))
		for _, name := range []string{"refund", "mail", "refund"} {
			require.Equal(t, stepNew, first.begin(name))
		}
		first.end("mail", "sent")
		first.end("plan", "")
		_, err := r.rpc.BeginRun(t.Context(), first.run)
		require.NoError(t, err)
		require.Equal(t, "refund:NEW: mail:ENDED:sent plan:ENDED:", first.journal(), "a repeated BeginRun changes nothing")
		requireSame(t, &recordsv1.Progress{RunNumber: 1, UnendedSteps: 1}, r.load("s").GetProgress())
		steps := first.steps()
		require.NotNil(t, steps[1].GetBeganAt())
		require.Nil(t, steps[2].GetBeganAt())

		r.claim("s")
		require.Equal(t, "refund:IN_DOUBT: mail:ENDED:sent plan:ENDED:", first.journal())
		second := r.attempt(new(beginRun))
		require.Equal(t, stepInDoubt, second.begin("refund"))
		require.Equal(t, stepInDoubt, second.begin("refund"))
		requireSame(t, steps[1], second.step(&stepWrite{Name: "mail"}))
		second.end("refund", "repeated")
		require.Equal(t, "refund:ENDED:repeated mail:ENDED:sent plan:ENDED:", second.journal())
		require.Zero(t, second.commit(succeeded).GetLastTurn().GetProgress().GetUnendedSteps())
	})
}

func TestAStepStaysInDoubtWhenARestoredLedgerRepeatsARunNumber(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		require.Equal(t, stepNew, r.attempt(&beginRun{RunNumber: 7}).begin("refund"))
		require.Equal(t, stepInDoubt, r.attempt(&beginRun{RunNumber: 7}).begin("refund"))
	})
}

func TestTheFirstEndOfAStepWinsAndItsUsageCountsOnce(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		a := r.attempt(new(beginRun))
		replicas := []replica{r, start(t, r.url)}
		standing := make([]string, 8)
		var rivals errgroup.Group
		for i := range standing {
			rivals.Go(func() error {
				req := a.addressed(ending("plan", fmt.Sprint(i)))
				req.Usage = &sessionv1.Usage{Iterations: 1, PromptTokens: 10, CompletionTokens: 5}
				res, err := replicas[i%2].rpc.WriteStep(t.Context(), req)
				if standing[i] = res.GetStep().GetResult(); res.GetStep() == nil {
					standing[i] = req.GetResult()
				}
				return err
			})
		}
		require.NoError(t, rivals.Wait())
		require.Len(t, slices.Compact(standing), 1)
		a.step(&stepWrite{Name: "plan", End: true, Result: standing[0], Usage: &sessionv1.Usage{Iterations: 1}})
		require.Equal(t, standing[0], a.step(failing("plan", "late")).GetResult())

		used := &sessionv1.TurnUsage{Iterations: 1, PromptTokens: 10, CompletionTokens: 5, TotalTokens: 15}
		requireSame(t, used, a.steps()[0].GetUsage())
		requireSame(t, &sessionv1.SessionTotals{Iterations: 1, PromptTokens: 10, CompletionTokens: 5, TotalTokens: 15}, r.load("s").GetRecord().GetTotals())
		head := r.send(a.writing(committing("t1", "", "")))
		requireSame(t, &sessionv1.SessionTotals{TurnCount: 1, Iterations: 2, PromptTokens: 20, CompletionTokens: 10, TotalTokens: 30}, head.GetRecord().GetTotals())
		require.EqualValues(t, 30, head.GetLastTurn().GetProgress().GetUsage().GetTotalTokens())
		require.Nil(t, head.GetProgress())
	})
}

func TestOnlyAFailedStepMayRunAgainAndOnceForEachRetry(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		first := r.attempt(new(beginRun))
		first.end("refund", "paid")
		require.Nil(t, first.step(failing("model", "down")))
		require.Nil(t, first.step(failing("model", "down")))
		again := r.attempt(new(beginRun))
		require.Equal(t, "down", again.step(ending("model", "up")).GetError().GetMessage(), "another attempt is no retry")
		again.commit(failed)

		retry := r.attempt(&beginRun{TurnId: "t2", ChainId: "t1", Retry: 1})
		require.False(t, retry.steps()[0].GetMayRunAgain())
		require.True(t, retry.steps()[1].GetMayRunAgain())
		require.False(t, first.steps()[1].GetMayRunAgain())
		require.Equal(t, stepEnded, retry.begin("model"))
		require.Equal(t, "paid", retry.step(ending("refund", "paid twice")).GetResult())
		require.Nil(t, retry.step(failing("model", "still down")))
		require.Equal(t, "still down", retry.step(ending("model", "up")).GetError().GetMessage())
		retry.commit(failed)

		last := r.attempt(&beginRun{TurnId: "t3", ChainId: "t1", Retry: 2})
		last.end("model", "up")
		require.Equal(t, "refund:ENDED:paid model:ENDED:up", last.journal())
		require.Equal(t, "t3", last.steps()[1].GetTurnId())
	})
}

func TestOnlyTheRunningAttemptWritesSteps(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		a := r.attempt(new(beginRun))
		refuseRun := func(want fault.Reason) {
			_, err := r.rpc.BeginRun(t.Context(), a.run)
			servicetest.RequireReason(t, want, err)
		}
		for _, writer := range []*recordsv1.Writer{{Fence: 2, HolderId: holder}, {Fence: 1, HolderId: "other"}, {Fence: 1, HolderId: holder, Generation: 1}, {}} {
			a.refuseStep(fault.LeaseLost, &stepWrite{Name: "a", Writer: writer})
		}
		a.refuseStep(fault.TurnNotRunning, &stepWrite{Name: "a", TurnId: "t2"})
		a.begin("open")
		a.commit(failed)
		refuseRun(fault.VersionMismatch)
		a.refuseStep(fault.TurnNotRunning, ending("open", "late"))

		fence := r.claim("s")
		refuseRun(fault.LeaseLost)
		a.refuseStep(fault.LeaseLost, ending("open", "late"))
		a.refuseStep(fault.TurnNotRunning, &stepWrite{Name: "a", Writer: &recordsv1.Writer{Fence: fence, HolderId: holder}})

		b := r.attempt(&beginRun{TurnId: "t2", ChainId: "t1"})
		_, err := r.overtakenBy(func() { r.claim("s") }).WriteStep(t.Context(), b.addressed(ending("open", "overtaken")))
		servicetest.RequireReason(t, fault.LeaseLost, err)
		require.Equal(t, "open:IN_DOUBT:", b.journal())
	})
}

func TestAnswersBecomeStepsOnce(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		first := r.attempt(new(beginRun))
		first.end("plan", "p")
		asked := &sessionv1.Wait{Name: "approve", Question: "Refund?"}
		requireSame(t, asked, first.commit(suspended, asked).GetLastTurn().GetWaits()[0])
		for retry := range int32(2) {
			resumed := r.attempt(&beginRun{TurnId: "t2", ChainId: "t1", SuspendedTurnId: "t1", Retry: retry, Answers: []*sessionv1.Wait{
				{Name: "approve", Question: "Refund?", Answer: "yes", EndedAt: second(1)},
				{Name: "plan", Answer: "taken", EndedAt: second(1)},
				{Name: "ask", Call: &sessionv1.Call{Agent: "writer", Input: "long"}, Error: &sessionv1.TurnError{Message: "no"}, EndedAt: second(2)},
			}})
			require.Equal(t, "plan:ENDED:p approve:ENDED:yes ask:ENDED:", resumed.journal())
			requireSame(t, &sessionv1.Step{
				Name: "ask", State: stepEnded, TurnId: "t1", Error: &sessionv1.TurnError{Message: "no"}, EndedAt: second(2),
				Wait: &sessionv1.Wait{Name: "ask", Call: &sessionv1.Call{Agent: "writer"}, EndedAt: second(2)},
			}, resumed.step(ending("ask", "forged")))
		}
	})
}

func TestAChainHasALimitOnItsStepsAndWaits(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.attempt(&beginRun{TurnId: "between"}).end("a", "")
		r.addSteps("s", "t1", limits.Steps-1)
		a := r.attempt(&beginRun{TurnId: "t2", ChainId: "t1"})
		r.refuse(fault.TooLarge, a.committing(suspended, appending("1"), &sessionv1.Wait{Name: "a"}, &sessionv1.Wait{Name: "b"}))
		require.Equal(t, stepNew, a.begin("last"))
		a.refuseStep(fault.TooLarge, &stepWrite{Name: "over"})
		a.refuseStep(fault.TooLarge, &stepWrite{Name: "over", End: true, Usage: &sessionv1.Usage{Iterations: 1}})
		a.end("last", "fits")
		pages := a.stepPages(0)
		require.Len(t, pages, limits.Steps/limits.PageSize)
		require.Equal(t, "fits", pages[len(pages)-1][limits.PageSize-1].GetResult())
		a.commit(succeeded)
		r.attempt(&beginRun{TurnId: "t3"}).end("over", "another chain has room")
	})
}

func TestAChainHasALimitOnItsResults(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		a, largest := r.attempt(new(beginRun)), strings.Repeat("$", limits.TextBytes)
		const fit = limits.JournalBytes / limits.TextBytes
		a.begin("open")
		for _, name := range numbers(1, fit) {
			a.end(name, largest)
		}
		a.refuseStep(fault.TooLarge, ending("over", "x"))
		a.refuseStep(fault.TooLarge, ending("open", "x"))
		require.Nil(t, a.step(failing("open", "too large")), "no step is left in doubt")
		a.refuseStep(fault.TooLarge, &stepWrite{Name: "over"})

		pages := a.stepPages(0)
		require.Len(t, pages, fit, "a page ends with its first large result")
		for _, page := range pages {
			require.True(t, page[len(page)-1].GetResult() == largest)
		}
	})
}

func TestStepsArePagedInTheOrderOfTheirFirstWrite(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		names := slices.Concat(servicetest.OddIDs, []string{strings.Repeat("n", 256), "0"})
		other := r.attempt(&beginRun{TurnId: "t10"})
		require.Empty(t, other.steps())
		other.end("a", "of another chain")
		r.attempt(&beginRun{SessionKey: "s2"}).end("a", "of another session")
		a := r.attempt(new(beginRun))
		for _, name := range names {
			require.Equal(t, stepNew, a.begin(name))
		}
		for _, name := range slices.Backward(names) {
			a.end(name, name+servicetest.OddText)
		}
		for _, limit := range []int{1, 4, len(names), len(names) + 1} {
			pages := a.stepPages(int32(limit))
			require.Len(t, pages, (len(names)+limit-1)/limit)
			steps := slices.Concat(pages...)
			require.Len(t, steps, len(names))
			for i, step := range steps {
				require.Equal(t, []string{names[i], names[i] + servicetest.OddText}, []string{step.GetName(), step.GetResult()})
			}
		}
	})
}
