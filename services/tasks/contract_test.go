package tasks_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/services/tasks/internal/store"
)

func TestATaskComesBackExactlyUntilReplaced(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		for _, text := range []string{servicetest.OddText, `no NUL: \x00 ` + "\uFFFD", "\x00", ""} {
			task := &sessionv1.Task{
				TaskId: "t", SessionId: "s", ExecutionId: "e", ContextId: "c", State: killed, OutputOffset: 1<<53 + 1,
				Name: text, Description: text + text, Owner: &sessionv1.Principal{Type: group, Id: "g", DisplayName: text},
				StartedAt: timestamppb.New(time.Time{}), LastHeartbeatAt: longAgo(2), EndedAt: longAgo(3),
			}
			requireSame(t, task, r.put(task))
			requireSame(t, task, r.must(r.find("t")))
			listed, err := r.rpc.List(t.Context(), &tasksv1.ListRequest{})
			require.NoError(t, err)
			requireSame(t, &tasksv1.ListResponse{Tasks: []*sessionv1.Task{task}}, listed)
		}
		bare := &sessionv1.Task{TaskId: "t", State: pending, StartedAt: longAgo(1)}
		r.put(bare)
		requireSame(t, bare, r.must(r.find("t")))
	})
}

func TestOfRacingPutsIfAbsentOneWins(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		replicas := []replica{r, start(t, r.url), start(t, r.url)}
		for round := range 20 {
			id := strconv.Itoa(round)
			winners := make(chan *sessionv1.Task, len(replicas))
			var puts sync.WaitGroup
			for i, racer := range replicas {
				puts.Go(func() {
					res, err := racer.rpc.Put(t.Context(), &tasksv1.PutRequest{IfAbsent: true, Task: &sessionv1.Task{TaskId: id, Name: strconv.Itoa(i)}})
					if !fault.TaskExists.Is(err) && assert.NoError(t, err) {
						winners <- res.GetTask()
					}
				})
			}
			puts.Wait()
			require.Len(t, winners, 1)
			requireSame(t, <-winners, r.must(r.find(id)))
		}
		require.Len(t, r.all(), 20)
	})
}

func TestPutFillsInWhatTheStateCallsFor(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		task := r.put(&sessionv1.Task{TaskId: "t"})
		require.WithinDuration(t, time.Now(), task.GetStartedAt().AsTime(), time.Minute)
		requireSame(t, &sessionv1.Task{TaskId: "t", State: pending, StartedAt: task.GetStartedAt()}, task)

		requireSame(t, task.GetStartedAt(), r.put(&sessionv1.Task{TaskId: "t", State: completed}).GetStartedAt())

		// It has ended, so this starts it anew.
		task = r.put(&sessionv1.Task{TaskId: "t", State: running})
		requireSame(t, task.GetStartedAt(), task.GetLastHeartbeatAt())
		require.Nil(t, task.GetEndedAt())

		task = r.put(&sessionv1.Task{TaskId: "t", State: failed, StartedAt: &timestamppb.Timestamp{Seconds: 1, Nanos: 999999999}})
		require.NotNil(t, task.GetEndedAt())
		require.Nil(t, task.GetLastHeartbeatAt())
		requireSame(t, task, r.must(r.find("t")))
	})
}

func TestATaskOnlyMovesForward(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		for _, final := range []sessionv1.TaskState{completed, failed, killed} {
			requireSame(t, r.put(&sessionv1.Task{TaskId: "t"}), r.must(r.transition("t", pending)))
			started := r.must(r.transition("t", running))
			require.Equal(t, running, started.GetState())
			require.NotNil(t, started.GetLastHeartbeatAt())
			require.Nil(t, started.GetEndedAt())
			requireSame(t, started, r.must(r.transition("t", running)))
			requireSame(t, started, r.must(r.transition("t", pending)))

			ended := r.must(r.transition("t", final))
			require.Equal(t, final, ended.GetState())
			require.NotNil(t, ended.GetEndedAt())
			requireSame(t, ended, r.must(r.transition("t", final)))
			for _, other := range []sessionv1.TaskState{pending, running, completed, failed, killed} {
				if other != final {
					_, err := r.transition("t", other)
					servicetest.RequireReason(t, fault.TaskEnded, err)
				}
			}
			_, err := r.heartbeat("t")
			servicetest.RequireReason(t, fault.TaskEnded, err)
			requireSame(t, ended, r.must(r.find("t")))
		}
	})
}

func TestAHeartbeatChangesNothingElse(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		want := r.put(&sessionv1.Task{TaskId: "t", Description: servicetest.OddText, LastHeartbeatAt: longAgo(1)})
		want.LastHeartbeatAt = r.must(r.heartbeat("t")).GetLastHeartbeatAt()
		require.WithinDuration(t, time.Now(), want.GetLastHeartbeatAt().AsTime(), time.Minute)
		requireSame(t, want, r.must(r.find("t")))

		want.State = running
		requireSame(t, want, r.must(r.transition("t", running)))
	})
}

func requireMissing(t *testing.T, r replica, id string) {
	t.Helper()
	_, err := r.find(id)
	servicetest.RequireReason(t, fault.TaskNotFound, err)
	_, err = r.transition(id, killed)
	servicetest.RequireReason(t, fault.TaskNotFound, err)
	_, err = r.heartbeat(id)
	servicetest.RequireReason(t, fault.TaskNotFound, err)
	r.remove(id)
}

func TestARemovedTaskIsMissing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.put(&sessionv1.Task{TaskId: "t", State: running})
		r.remove("t")
		requireMissing(t, r, "t")
	})
}

func TestEveryFilterApplies(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		ann := &sessionv1.Principal{Type: user, Id: "ann", DisplayName: "Ann"}
		r.put(&sessionv1.Task{TaskId: "1", SessionId: "s", ContextId: "c", State: running, Owner: ann})
		r.put(&sessionv1.Task{TaskId: "2", SessionId: "s", Owner: &sessionv1.Principal{Type: group, Id: "ann"}})
		r.put(&sessionv1.Task{TaskId: "3", SessionId: "S", ContextId: "c", Owner: &sessionv1.Principal{Type: user, Id: "bob"}})
		r.put(&sessionv1.Task{TaskId: "4", State: running})
		for filter, want := range map[*tasksv1.ListRequest][]string{
			{}:                               {"1", "2", "3", "4"},
			{SessionId: "s"}:                 {"1", "2"},
			{ContextId: "c"}:                 {"1", "3"},
			{State: running}:                 {"1", "4"},
			{ContextId: "c", State: pending}: {"3"},
			{SessionId: "s", State: killed}:  nil,

			{Owner: &sessionv1.Principal{Type: user, Id: "ann"}}:         {"1"},
			{SessionId: "s", ContextId: "c", State: running, Owner: ann}: {"1"},
		} {
			require.Equal(t, [][]string{want}, r.pages(filter), "%v", filter)
			filter.Limit = 1
			require.Equal(t, want, slices.Concat(r.pages(filter)...), "%v", filter)
		}
	})
}

func TestOddIDsAreSeparateTasksListedInByteOrder(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		ids := slices.DeleteFunc(slices.Clone(servicetest.OddIDs), func(id string) bool { return strings.Contains(id, keys.Separator) })
		for _, r := range []replica{r, r.as("a")} {
			for _, id := range ids {
				r.put(&sessionv1.Task{TaskId: id, SessionId: id, ContextId: id})
			}
			for _, id := range ids {
				require.Equal(t, id, r.must(r.find(id)).GetSessionId())
				require.Equal(t, [][]string{{id}}, r.pages(&tasksv1.ListRequest{SessionId: id}))
				require.Equal(t, [][]string{{id}}, r.pages(&tasksv1.ListRequest{ContextId: id}))
			}
			want := slices.Collect(slices.Chunk(slices.Sorted(slices.Values(ids)), 5))
			require.Equal(t, want, r.pages(&tasksv1.ListRequest{Limit: 5}))
		}
	})
}

func TestAPageHoldsAHundredTasksOrFewerLargeOnes(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		for i := range 101 {
			r.put(&sessionv1.Task{TaskId: fmt.Sprint(i)})
		}
		require.Len(t, r.all(), 100)

		large := r.as("large")
		half := strings.Repeat("세", service.PageBytes/2/len("세")+1)
		large.put(&sessionv1.Task{TaskId: "1", Description: half + half})
		large.put(&sessionv1.Task{TaskId: "2", Name: half})
		large.put(&sessionv1.Task{TaskId: "3", Owner: &sessionv1.Principal{DisplayName: half + "\x00"}})
		large.put(&sessionv1.Task{TaskId: "4"})
		require.Equal(t, [][]string{{"1"}, {"2", "3"}, {"4"}}, large.pages(&tasksv1.ListRequest{}))
	})
}

func TestEraseSparesLaterGenerationsAndOtherSessions(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		r.put(&sessionv1.Task{TaskId: "other", SessionId: "S"})
		r.put(&sessionv1.Task{TaskId: "none"})
		for r.generation = range 3 {
			r.put(&sessionv1.Task{TaskId: fmt.Sprint(r.generation), SessionId: "s"})
		}
		r.erase("s", 1)
		require.Equal(t, []string{"2", "none", "other"}, r.all())
	})
}

func TestTenantsAreKeptApart(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		mine := r.as("one").put(&sessionv1.Task{TaskId: "t", SessionId: "s", ContextId: "c"})
		for _, other := range []replica{r, r.as("One"), r.as("on")} {
			requireMissing(t, other, "t")
			for _, filter := range []*tasksv1.ListRequest{{}, {SessionId: "s"}, {ContextId: "c"}, {After: "one"}} {
				require.Empty(t, other.pages(filter)[0])
			}
			other.put(&sessionv1.Task{TaskId: "t", SessionId: "s"})
			other.erase("s", 0)
		}
		requireSame(t, mine, r.as("one").must(r.as("one").find("t")))
	})
}

func TestReapFailsOnlyUnfinishedTasksThatFellSilent(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		spared := []*sessionv1.Task{
			r.put(&sessionv1.Task{TaskId: "never beat", StartedAt: longAgo(0)}),
			r.put(&sessionv1.Task{TaskId: "alive", State: running, StartedAt: longAgo(0)}),
			r.put(&sessionv1.Task{TaskId: "done", State: completed, LastHeartbeatAt: longAgo(0)}),
		}
		r.put(&sessionv1.Task{TaskId: "silent", State: running, LastHeartbeatAt: longAgo(1)})
		r.as("one").put(&sessionv1.Task{TaskId: "silent", LastHeartbeatAt: longAgo(2)})
		require.Equal(t, []int{1, 1, 0}, []int{r.reap(1), r.reap(10), r.reap(10)})

		for _, r := range []replica{r, r.as("one")} {
			reaped := r.must(r.find("silent"))
			require.Equal(t, failed, reaped.GetState())
			require.NotNil(t, reaped.GetEndedAt())
		}
		for _, task := range spared {
			requireSame(t, task, r.must(r.find(task.GetTaskId())))
		}
	})
}

func TestEitherTheHeartbeatOrOneReaperWins(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		peer := start(t, r.url)
		for range 25 {
			r.put(&sessionv1.Task{TaskId: "t", State: running, LastHeartbeatAt: longAgo(1)})
			var here, there int
			var rivals sync.WaitGroup
			rivals.Go(func() { here = r.reap(10) })
			rivals.Go(func() { there = peer.reap(10) })
			_, err := r.heartbeat("t")
			rivals.Wait()

			wantState, wantReaped := running, 0
			if err != nil {
				servicetest.RequireReason(t, fault.TaskEnded, err)
				wantState, wantReaped = failed, 1
			}
			require.Equal(t, wantState, r.must(r.find("t")).GetState())
			require.Equal(t, wantReaped, here+there)
		}
	})
}

func TestRivalEndingsOnTwoReplicasHaveOneWinner(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		peer := start(t, r.url)
		for range 25 {
			r.put(&sessionv1.Task{TaskId: "t", State: running})
			var rival sync.WaitGroup
			var killErr error
			rival.Go(func() { _, killErr = peer.transition("t", killed) })
			_, completeErr := r.transition("t", completed)
			rival.Wait()

			won, lost := completeErr, killErr
			if r.must(r.find("t")).GetState() == killed {
				won, lost = lost, won
			}
			require.NoError(t, won)
			servicetest.RequireReason(t, fault.TaskEnded, lost)
		}
	})
}

func TestAStaleSaveDoesNotPassOnATaskThatWasPutAgain(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		direct := store.New(servicetest.Open(t, r.url))
		r.put(&sessionv1.Task{TaskId: "t"})
		stale, _, err := direct.Load(t.Context(), "t")
		require.NoError(t, err)
		r.remove("t")
		require.ErrorIs(t, direct.SaveProgress(t.Context(), "t", stale.Revision, stale.Progress), cas.ErrConflict)
		r.put(&sessionv1.Task{TaskId: "t"})
		require.ErrorIs(t, direct.SaveProgress(t.Context(), "t", stale.Revision, stale.Progress), cas.ErrConflict)
	})
}

func TestBadRequestsAreRefused(t *testing.T) {
	onEachBackend(t, func(t *testing.T, r replica) {
		refused := func(field string) func(any, error) {
			return func(_ any, err error) {
				t.Helper()
				servicetest.RequireReason(t, fault.InvalidField, err)
				require.ErrorContains(t, err, field)
			}
		}
		ctx := t.Context()
		for field, task := range map[string]*sessionv1.Task{
			"taskId":      nil,
			"sessionId":   {TaskId: "t", SessionId: "\x00"},
			"executionId": {TaskId: "t", ExecutionId: "\x00"},
			"contextId":   {TaskId: "t", ContextId: strings.Repeat("c", 1025)},
			"description": {TaskId: "t", Description: "\xff"},
			"state":       {TaskId: "t", State: 9},
			"owner.type":  {TaskId: "t", Owner: &sessionv1.Principal{Type: 9}},
			"owner.id":    {TaskId: "t", Owner: &sessionv1.Principal{Id: "\x00"}},
			"endedAt":     {TaskId: "t", EndedAt: &timestamppb.Timestamp{Seconds: 1 << 60}},
		} {
			refused(field)(r.rpc.Put(ctx, &tasksv1.PutRequest{Task: task}))
		}
		refused("taskId")(r.find(keys.Scope("one", "t")))
		refused("tenant")(r.as("\x00").heartbeat("t"))
		refused("state")(r.transition("t", 0))
		refused("state")(r.rpc.List(ctx, &tasksv1.ListRequest{State: 9}))
		refused("after")(r.rpc.List(ctx, &tasksv1.ListRequest{After: "\x00"}))
		refused("limit")(r.rpc.List(ctx, &tasksv1.ListRequest{Limit: -1}))
		refused("sessionId")(r.rpc.Erase(ctx, &tasksv1.EraseRequest{}))
		refused("silentFor")(r.rpc.Reap(ctx, &tasksv1.ReapRequest{Limit: 1}))
		refused("limit")(r.rpc.Reap(ctx, &tasksv1.ReapRequest{SilentFor: durationpb.New(time.Hour)}))
		require.Empty(t, r.all())
	})
}
