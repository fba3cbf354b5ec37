package tasks_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

// lose puts a task that has a lostInput, and has the reaper end it.
func (r replica) lose(id string) *sessionv1.Task {
	r.put(&sessionv1.Task{TaskId: id, SessionId: "s", State: running, LastHeartbeatAt: longAgo(1), LostInput: id + " is lost"})
	require.Equal(r.t, 1, r.reap(10))
	return r.must(r.find(id))
}

func (r replica) takeNotices(hideFor time.Duration, limit int32) []string {
	res, err := r.rpc.TakeNotices(r.t.Context(), &tasksv1.TakeNoticesRequest{HideFor: durationpb.New(hideFor), Limit: limit})
	assert.NoError(r.t, err)
	return res.GetTaskKeys()
}

func (r replica) clearNotice(task *sessionv1.Task) {
	_, err := r.rpc.ClearNotice(r.t.Context(), &tasksv1.ClearNoticeRequest{Tenant: r.tenant, TaskId: task.GetTaskId(), EndedAt: task.GetEndedAt()})
	require.NoError(r.t, err)
}

func TestOnlyATaskThatTheReaperEndsHasANotice(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.generation = 3
		silent := func(id, lostInput string) {
			task := r.put(&sessionv1.Task{TaskId: id, State: running, LastHeartbeatAt: longAgo(1), LostInput: lostInput})
			require.Equal(t, lostInput, task.GetLostInput())
		}
		silent("lost", servicetest.OddText)
		silent("asked for nothing", "")
		for _, state := range []sessionv1.TaskState{completed, failed, killed} {
			silent(state.String(), "lost")
			require.Empty(t, r.must(r.transition(state.String(), state)).GetLostInput())
		}
		require.Empty(t, r.put(&sessionv1.Task{TaskId: "put as failed", State: failed, LostInput: "lost"}).GetLostInput())
		require.Empty(t, r.takeNotices(time.Hour, 10))

		require.Equal(t, 2, r.reap(10))
		require.Equal(t, []string{"lost"}, r.takeNotices(time.Hour, 10))
		require.Empty(t, r.takeNotices(time.Hour, 10))
		found, err := r.rpc.Find(t.Context(), &tasksv1.FindRequest{TaskId: "lost"})
		require.NoError(t, err)
		require.Equal(t, servicetest.OddText, found.GetTask().GetLostInput())
		require.EqualValues(t, 3, found.GetGeneration())
	})
}

func TestANoticeComesBackUntilItIsCleared(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r = r.as("one")
		lost := r.lose("t")
		for range 3 {
			require.Equal(t, []string{keys.Scope("one", "t")}, r.takeNotices(time.Nanosecond, 10))
		}
		r.clearNotice(&sessionv1.Task{TaskId: "t", EndedAt: longAgo(2)})
		r.clearNotice(&sessionv1.Task{TaskId: "missing"})
		requireSame(t, lost, r.must(r.find("t")))

		r.clearNotice(lost)
		require.Empty(t, r.takeNotices(time.Nanosecond, 10))
		lost.LostInput = ""
		requireSame(t, lost, r.must(r.find("t")))
	})
}

func TestANoticeThatIsNeverClearedHoldsUpNoOther(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.lose("a")
		r.lose("b")
		seen := map[string]bool{}
		require.Eventually(t, func() bool {
			for _, key := range r.takeNotices(time.Nanosecond, 1) {
				seen[key] = true
			}
			return seen["a"] && seen["b"]
		}, time.Minute, time.Millisecond)
	})
}

func TestANoticeGoesWithItsTask(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.lose("erased")
		r.erase("s", 0)
		r.lose("removed")
		r.remove("removed")
		r.lose("replaced")
		r.put(&sessionv1.Task{TaskId: "replaced", State: running, LostInput: "lost again"})
		require.Empty(t, r.takeNotices(time.Hour, 10))

		moved := r.lose("t")
		res, err := r.rpc.Put(t.Context(), &tasksv1.PutRequest{Tenant: "other", Task: moved, KeepTimes: true})
		require.NoError(t, err)
		requireSame(t, moved, res.GetTask())
		require.ElementsMatch(t, []string{"t", keys.Scope("other", "t")}, r.takeNotices(time.Hour, 10))
	})
}

func TestOfTwoReplicasOneTakesANotice(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		peer := start(t, r.url)
		for range 10 {
			r.lose("t")
			var there []string
			var rival sync.WaitGroup
			rival.Go(func() { there = peer.takeNotices(time.Hour, 10) })
			here := r.takeNotices(time.Hour, 10)
			rival.Wait()
			require.Equal(t, []string{"t"}, append(here, there...))
		}
	})
}

func TestALostInputCountsInAPage(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.put(&sessionv1.Task{TaskId: "1", LostInput: strings.Repeat("x", service.PageBytes)})
		r.put(&sessionv1.Task{TaskId: "2"})
		require.Equal(t, [][]string{{"1"}, {"2"}}, r.pages(&tasksv1.ListRequest{}))
	})
}
