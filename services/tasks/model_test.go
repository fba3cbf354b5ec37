package tasks_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
)

type modelTask struct {
	sessionID, description string
	generation             int64
	state                  sessionv1.TaskState
}

// refusalToChange is for a nil task too.
func (m *modelTask) refusalToChange() (refusal fault.Reason) {
	switch {
	case m == nil:
		return fault.TaskNotFound
	case m.state > sessionv1.TaskState_TASK_STATE_RUNNING:
		return fault.TaskEnded
	}
	return refusal
}

func TestTwoReplicasFollowTheModel(t *testing.T) {
	onEachBackend(t, func(t *testing.T, first replica) {
		w, second := servicetest.NewWalk(t), start(t, first.url)
		model := map[string]map[string]*modelTask{"": {}, "tenant": {}}
		var (
			r             replica
			id, sessionID string
			state         sessionv1.TaskState
			tasks         map[string]*modelTask
		)
		w.Run(func() {
			r = servicetest.Pick(w, first, second).as(servicetest.Pick(w, "", "tenant"))
			id, sessionID, state, tasks = fmt.Sprint("task ", w.IntN(6)), servicetest.Pick(w, "a", "A"), sessionv1.TaskState(1+w.Int32N(5)), model[r.tenant]
		}, map[string]servicetest.Move{
			"put": {Weight: 6, Make: func() {
				req := &tasksv1.PutRequest{
					Tenant: r.tenant, Generation: w.Int64N(3), IfAbsent: w.IntN(4) == 0,
					Task: &sessionv1.Task{TaskId: id, SessionId: sessionID, Description: w.Text(), State: servicetest.Pick(w, state, sessionv1.TaskState_TASK_STATE_PENDING)},
				}
				var refusal fault.Reason
				if req.GetIfAbsent() && tasks[id] != nil {
					refusal = fault.TaskExists
				}
				if _, err := r.rpc.Put(t.Context(), req); w.Expect(refusal, err) {
					tasks[id] = &modelTask{sessionID, req.GetTask().GetDescription(), req.GetGeneration(), req.GetTask().GetState()}
				}
			}},
			"transition": {Weight: 5, Make: func() {
				refusal := tasks[id].refusalToChange()
				if tasks[id] != nil && tasks[id].state == state {
					refusal = fault.Reason{}
				}
				if _, err := r.transition(id, state); w.Expect(refusal, err) && state != sessionv1.TaskState_TASK_STATE_PENDING {
					tasks[id].state = state
				}
			}},
			"heartbeat": {Weight: 2, Make: func() {
				_, err := r.heartbeat(id)
				w.Expect(tasks[id].refusalToChange(), err)
			}},
			"remove": {Weight: 1, Make: func() {
				r.remove(id)
				delete(tasks, id)
			}},
			"erase": {Weight: 1, Make: func() {
				generation := w.Int64N(3)
				r.erase(sessionID, generation)
				maps.DeleteFunc(tasks, func(_ string, task *modelTask) bool {
					return task.sessionID == sessionID && task.generation <= generation
				})
			}},
		}, func() {
			if found, err := r.find(id); tasks[id] == nil {
				servicetest.RequireReason(t, fault.TaskNotFound, err)
			} else {
				require.NoError(t, err)
				require.Equal(t, *tasks[id], modelTask{found.GetSessionId(), found.GetDescription(), tasks[id].generation, found.GetState()})
			}
			filter := &tasksv1.ListRequest{SessionId: servicetest.Pick(w, "", sessionID), State: servicetest.Pick(w, 0, state), Limit: 3}
			matching := slices.DeleteFunc(slices.Collect(maps.Keys(tasks)), func(id string) bool {
				return (filter.GetSessionId() != "" && tasks[id].sessionID != sessionID) || (filter.GetState() != 0 && tasks[id].state != state)
			})
			require.ElementsMatch(t, matching, slices.Concat(r.pages(filter)...))
		})
	})
}
