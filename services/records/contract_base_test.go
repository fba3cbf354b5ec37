package records_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// changedChain leaves a durable chain that has added to two messages, and replaced the state and an empty system prompt.
func (r replica) changedChain(key string) attempt {
	r.t.Helper()
	r.write(key, r.claim(key), &change{Messages: numbers(1, 2), State: new(servicetest.OddText)})
	a := r.attempt(&beginRun{SessionKey: key, Durable: true})
	requireSame(r.t, &sessionv1.Base{MessageCount: 2}, a.base)
	r.send(a.writing(&change{Messages: []string{"3"}, State: new("first")}))
	r.send(a.writing(&change{State: new("second"), SystemPrompt: new("prompt")}))
	return a
}

func (r replica) requireNoBase(key string) {
	r.t.Helper()
	require.Empty(r.t, r.load(key).GetBaseTurnId())
	values, _, err := r.store().Values(r.t.Context(), key, store.ValueQuery{Group: "base", Limit: 10, MaxBytes: 1 << 20})
	require.NoError(r.t, err)
	for _, value := range values {
		require.Empty(r.t, value.Body, value.Name)
	}
}

func TestEveryRunOfADurableChainGetsTheSameBase(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.changedChain("s")
		want := &sessionv1.Base{MessageCount: 2, State: new(servicetest.OddText), SystemPrompt: new("")}
		again := r.attempt(&beginRun{Durable: true})
		requireSame(t, want, again.base)
		r.refuse(fault.InvalidField, again.writing(keeping(1)))
		r.refuse(fault.InvalidField, again.committing(failed, keeping(1)))
		r.send(again.committing(suspended, keeping(2, "3 again"), &sessionv1.Wait{Name: "approve"}))

		resumed := r.attempt(&beginRun{TurnId: "t2", ChainId: "t1", Durable: true})
		requireSame(t, want, resumed.base)
		resumed.commit(failed)
		retry := r.attempt(&beginRun{TurnId: "t3", ChainId: "t1", Retry: 1, Durable: true})
		requireSame(t, want, retry.base)
		r.send(retry.committing(succeeded, keeping(0, "summary")))
		require.Equal(t, []string{"summary"}, r.transcript("s"))
		r.requireNoBase("s")
		requireSame(t, &sessionv1.Base{MessageCount: 1}, r.attempt(&beginRun{TurnId: "t4", Durable: true}).base)
	})
}

func TestAWriteFromOutsideWaitsForTheChainToBeOver(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		a := r.changedChain("s")
		a.commit(failed)
		for _, undone := range []*change{appending("4"), keeping(0), {State: new("x")}, {SystemPrompt: new("x")}} {
			r.refuse(fault.Busy, a.writing(undone))
		}
		require.Equal(t, "t1", r.send(a.writing(setting(nil, new(sessionv1.ExecutionBudget)))).GetBaseTurnId())
		over := a.writing(keeping(0))
		over.OverTurnId = "t0"
		r.refuse(fault.Busy, over)
		over.OverTurnId = "t1"
		r.send(over)
		r.requireNoBase("s")
	})
}

func TestAWriteThatDoesNotNameTheRunningDurableTurnIsRefused(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		a := r.changedChain("s")
		for _, turnID := range []string{"", "t0"} {
			write := a.writing(appending("4"))
			write.Change.TurnId, write.OverTurnId = turnID, "t1"
			r.refuse(fault.Busy, write)
		}
		requireSame(t, &sessionv1.Base{MessageCount: 2, State: new(servicetest.OddText), SystemPrompt: new("")}, r.attempt(&beginRun{Durable: true}).base)
	})
}

func TestAnotherTurnDropsTheBase(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.changedChain("commit")
		r.write("commit", r.claim("commit"), committing("t2", "", "", "4"))
		r.requireNoBase("commit")

		r.changedChain("plain")
		require.Nil(t, r.attempt(&beginRun{SessionKey: "plain", TurnId: "t2"}).base)
		r.requireNoBase("plain")

		r.changedChain("s")
		next := r.attempt(&beginRun{TurnId: "t2", Durable: true})
		requireSame(t, &sessionv1.Base{MessageCount: 3}, next.base)
		r.send(next.writing(&change{State: new("third")}))
		requireSame(t, &sessionv1.Base{MessageCount: 3, State: new("second")}, r.attempt(&beginRun{TurnId: "t2", Durable: true}).base)
	})
}
