package records_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// addTaskUsage reports to the first generation of the session "s".
func (r replica) addTaskUsage(task string, usage *sessionv1.Usage) {
	r.t.Helper()
	_, err := r.rpc.AddTaskUsage(r.t.Context(), &recordsv1.AddTaskUsageRequest{SessionKey: "s", Task: task, Usage: usage})
	require.NoError(r.t, err)
}

func TestATasksUsageCountsOnceInAnyOrder(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		early, late := &sessionv1.Usage{Iterations: 1, PromptTokens: 10}, &sessionv1.Usage{Iterations: 2, PromptTokens: 30, CompletionTokens: 5}
		r.addTaskUsage("a", early)
		require.False(t, r.row("s").Stored)

		fence := r.claim("s")
		for _, usage := range []*sessionv1.Usage{nil, early, late, early, late} {
			r.addTaskUsage("a", usage)
		}
		r.addTaskUsage("b", early)
		want := &sessionv1.SessionTotals{Iterations: 3, PromptTokens: 40, CompletionTokens: 5, TotalTokens: 45}
		requireSame(t, want, r.write("s", fence, appending("the holder is not disturbed")).GetRecord().GetTotals())

		r.erase("s", 0)
		r.claim("s")
		r.addTaskUsage("c", late)
		requireSame(t, new(sessionv1.SessionTotals), r.load("s").GetRecord().GetTotals())
	})
}
