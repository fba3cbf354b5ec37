package records_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

func TestEraseLeavesNoValue(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		other, a := r.attempt(&beginRun{SessionKey: "s2"}), r.changedChain("s")
		other.end("refund", "kept")
		a.end("refund", "secret")
		r.remember(sessionGrantee("s"), "refund", "yes", 1)
		r.addTaskUsage("task", &sessionv1.Usage{Iterations: 1})
		require.True(t, r.load("s").GetHasValues())

		r.erase("s", 0)
		require.Empty(t, r.groups("s"))
		require.JSONEq(t, `{"generation":1,"stamp":3,"version":4,"rewrites":1,"lastPosition":5,"erasedPosition":5}`, r.row("s").Protocol)
		a.refuseStep(fault.LeaseLost, ending("late", ""))
		require.Equal(t, "refund:ENDED:kept", other.journal())
	})
}

func TestAnUnfinishedEraseShowsNothingAndSparesTheNextSession(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.claim("s")
		r.addSteps("s", "t1", 1200)
		r.attempt(new(beginRun)).end("refund", "old")
		r.remember(sessionGrantee("s"), "refund", "old", 2)
		res, err := r.rpc.Erase(t.Context(), &recordsv1.EraseRequest{SessionKey: "s"})
		require.NoError(t, err)
		require.True(t, res.GetMore())

		next := r.attempt(&beginRun{TurnId: "t2", ChainId: "t1"})
		require.False(t, r.load("s").GetHasValues())
		require.Empty(t, next.steps())
		require.Empty(t, r.grants(sessionGrantee("s")))
		next.end("refund", "new")
		r.remember(sessionGrantee("s"), "refund", "new", 1)

		r.erase("s", 0)
		require.Len(t, next.stepPages(1), 1)
		require.Equal(t, "refund:ENDED:new", next.journal())
		require.Equal(t, []string{"refund=new"}, r.grants(sessionGrantee("s")))
	})
}

func TestOnlyTheJournalOfAChainThatSucceededExpires(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		past := durationpb.New(-time.Second)
		run := func(req *beginRun, state sessionv1.TurnState) attempt {
			a := r.attempt(req)
			a.end("plan", "p")
			a.commit(state)
			return a
		}
		run(&beginRun{TurnId: "failed", Retention: past}, failed)
		run(&beginRun{TurnId: "suspended", Retention: past}, suspended)
		run(&beginRun{TurnId: "resumed", Retention: past}, suspended)
		recent := run(&beginRun{TurnId: "recent"}, succeeded)
		// Another chain has run in between, and this turn adds no step.
		r.attempt(&beginRun{TurnId: "t2", ChainId: "resumed", Retention: past}).commit(succeeded)
		r.attempt(&beginRun{TurnId: "no steps", Durable: true}).commit(succeeded)
		for _, id := range numbers(1, 20) {
			run(&beginRun{TurnId: id, Retention: past}, succeeded)
		}
		run(&beginRun{SessionKey: "s2", TurnId: "failed", Retention: past}, succeeded)
		r.remember(sessionGrantee("s"), "refund", "yes", 1)

		// The service's own sweep may take some of them.
		for removed := 1; removed > 0; {
			var err error
			removed, err = r.store().RemoveExpired(t.Context(), 18)
			require.NoError(t, err)
			require.LessOrEqual(t, removed, 18)
		}
		require.ElementsMatch(t, []string{"grants", "steps/failed", "steps/suspended", "steps/recent"}, r.groups("s"))
		require.Empty(t, r.groups("s2"))
		require.Equal(t, "plan:ENDED:p", recent.journal())
	})
}
