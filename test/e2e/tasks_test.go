package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var taskScenarios = []scenario{taskLifecycle, listTasks}

const (
	taskPending   = v1.TaskState_TASK_STATE_PENDING
	taskRunning   = v1.TaskState_TASK_STATE_RUNNING
	taskCompleted = v1.TaskState_TASK_STATE_COMPLETED
	taskFailed    = v1.TaskState_TASK_STATE_FAILED
)

func taskLifecycle(t *testing.T, a, b peer) {
	task := &v1.Task{
		ExecutionId: "execution", Name: "researcher", Description: "look it up", OutputOffset: 7, ContextId: "context",
		Owner: &v1.Principal{Type: v1.PrincipalType_PRINCIPAL_TYPE_USER, Id: "u1", DisplayName: "First user"},
	}
	taskID := a.putTask(task)
	stored := b.task(taskID)
	require.NotNil(t, stored.GetStartedAt())
	task.State, task.StartedAt = taskPending, stored.GetStartedAt()
	a.same(task, stored)

	require.NotNil(t, call(b, b.HeartbeatTask, &v1.HeartbeatTaskRequest{TaskId: taskID}).GetTask().GetLastHeartbeatAt())
	require.NotNil(t, call(b, b.TransitionTask, &v1.TransitionTaskRequest{TaskId: taskID, State: taskCompleted}).GetTask().GetEndedAt())
	refused(a, "TASK_ENDED", a.TransitionTask, &v1.TransitionTaskRequest{TaskId: taskID, State: taskFailed})
	refused(a, "TASK_ENDED", a.HeartbeatTask, &v1.HeartbeatTaskRequest{TaskId: taskID})
	require.Equal(t, taskCompleted, a.task(taskID).GetState())

	call(a, a.DeleteTask, &v1.DeleteTaskRequest{TaskId: taskID})
	refused(b, "TASK_NOT_FOUND", b.GetTask, &v1.GetTaskRequest{TaskId: taskID})
	refused(b, "TASK_NOT_FOUND", b.HeartbeatTask, &v1.HeartbeatTaskRequest{TaskId: taskID})
	refused(b, "TASK_NOT_FOUND", b.TransitionTask, &v1.TransitionTaskRequest{TaskId: taskID, State: taskRunning})
}

func listTasks(t *testing.T, a, b peer) {
	owner, contextID := &v1.Principal{Type: v1.PrincipalType_PRINCIPAL_TYPE_GROUP, Id: unique("group")}, unique("context")
	owned := a.putTask(&v1.Task{Owner: owner, State: taskRunning})
	inContext := a.putTask(&v1.Task{ContextId: contextID})
	both := a.putTask(&v1.Task{Owner: owner, ContextId: contextID})
	elsewhere := a.on(unique("other")).putTask(&v1.Task{Owner: owner})

	list := func(request *v1.ListTasksRequest) (found []string) {
		for request.PageSize = 2; ; {
			page := call(b, b.ListTasks, request)
			found = append(found, each(page.GetTasks(), (*v1.Task).GetTaskId)...)
			if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
				return found
			}
		}
	}
	require.ElementsMatch(t, []string{owned, inContext, both}, list(&v1.ListTasksRequest{SessionId: a.id}))
	require.ElementsMatch(t, []string{owned, both, elsewhere}, list(&v1.ListTasksRequest{Owner: owner}))
	require.Equal(t, []string{both}, list(&v1.ListTasksRequest{Owner: owner, ContextId: contextID}))
	require.Equal(t, []string{owned}, list(&v1.ListTasksRequest{SessionId: a.id, State: taskRunning}))
}
