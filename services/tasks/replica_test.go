package tasks_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/tasks"
)

const (
	pending   = sessionv1.TaskState_TASK_STATE_PENDING
	running   = sessionv1.TaskState_TASK_STATE_RUNNING
	completed = sessionv1.TaskState_TASK_STATE_COMPLETED
	failed    = sessionv1.TaskState_TASK_STATE_FAILED
	killed    = sessionv1.TaskState_TASK_STATE_KILLED

	user  = sessionv1.PrincipalType_PRINCIPAL_TYPE_USER
	group = sessionv1.PrincipalType_PRINCIPAL_TYPE_GROUP
)

// longAgo returns a time on 2 January 2020.
func longAgo(hour int) *timestamppb.Timestamp {
	return timestamppb.New(time.Date(2020, 1, 2, hour, 0, 0, 123e6, time.UTC))
}

// replica is one instance of the service, as one tenant sees it.
type replica struct {
	t          *testing.T
	rpc        tasksv1.TaskStoreServiceClient
	url        string
	tenant     string
	generation int64
}

func start(t *testing.T, url string) replica {
	t.Helper()
	return replica{t: t, rpc: tasksv1.NewTaskStoreServiceClient(servicetest.Start(t, tasks.Define(tasks.Config{}), url)), url: url}
}

func onEachBackend(t *testing.T, test func(*testing.T, replica)) {
	t.Helper()
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) { test(t, start(t, url)) })
}

func (r replica) as(tenant string) replica {
	r.tenant = tenant
	return r
}

func (r replica) put(task *sessionv1.Task) *sessionv1.Task {
	res, err := r.rpc.Put(r.t.Context(), &tasksv1.PutRequest{Tenant: r.tenant, Task: task, Generation: r.generation})
	require.NoError(r.t, err)
	return res.GetTask()
}

func (r replica) find(id string) (*sessionv1.Task, error) {
	res, err := r.rpc.Find(r.t.Context(), &tasksv1.FindRequest{Tenant: r.tenant, TaskId: id})
	return res.GetTask(), err
}

func (r replica) transition(id string, state sessionv1.TaskState) (*sessionv1.Task, error) {
	res, err := r.rpc.Transition(r.t.Context(), &tasksv1.TransitionRequest{Tenant: r.tenant, TaskId: id, State: state})
	return res.GetTask(), err
}

func (r replica) heartbeat(id string) (*sessionv1.Task, error) {
	res, err := r.rpc.Heartbeat(r.t.Context(), &tasksv1.HeartbeatRequest{Tenant: r.tenant, TaskId: id})
	return res.GetTask(), err
}

func (r replica) must(task *sessionv1.Task, err error) *sessionv1.Task {
	r.t.Helper()
	require.NoError(r.t, err)
	return task
}

func (r replica) remove(id string) {
	_, err := r.rpc.Remove(r.t.Context(), &tasksv1.RemoveRequest{Tenant: r.tenant, TaskId: id})
	require.NoError(r.t, err)
}

func (r replica) erase(sessionID string, generation int64) {
	_, err := r.rpc.Erase(r.t.Context(), &tasksv1.EraseRequest{Tenant: r.tenant, SessionId: sessionID, Generation: generation})
	require.NoError(r.t, err)
}

// reap ends tasks that have been silent for an hour.
func (r replica) reap(limit int32) int {
	res, err := r.rpc.Reap(r.t.Context(), &tasksv1.ReapRequest{SilentFor: durationpb.New(time.Hour), Limit: limit})
	assert.NoError(r.t, err)
	return int(res.GetReaped())
}

// pages follows a listing to its end, and returns the ids on each page.
func (r replica) pages(req *tasksv1.ListRequest) (pages [][]string) {
	req = proto.CloneOf(req)
	req.Tenant = r.tenant
	for {
		res, err := r.rpc.List(r.t.Context(), req)
		require.NoError(r.t, err)
		var ids []string
		for _, task := range res.GetTasks() {
			ids = append(ids, task.GetTaskId())
		}
		if pages = append(pages, ids); res.GetNext() == "" {
			return pages
		}
		req.After = res.GetNext()
	}
}

func (r replica) all() []string { return r.pages(&tasksv1.ListRequest{})[0] }

func requireSame(t *testing.T, want, got proto.Message) {
	t.Helper()
	require.True(t, proto.Equal(want, got), "want %v\n got %v", want, got)
}
