package tasks

import (
	"cmp"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/tasks/internal/store"
)

// The stored names are frozen. An unspecified value has none.
var (
	stateNames = map[sessionv1.TaskState]string{
		sessionv1.TaskState_TASK_STATE_PENDING:   store.Pending,
		sessionv1.TaskState_TASK_STATE_RUNNING:   store.Running,
		sessionv1.TaskState_TASK_STATE_COMPLETED: store.Completed,
		sessionv1.TaskState_TASK_STATE_FAILED:    store.Failed,
		sessionv1.TaskState_TASK_STATE_KILLED:    store.Killed,
	}
	ownerTypeNames = map[sessionv1.PrincipalType]string{
		sessionv1.PrincipalType_PRINCIPAL_TYPE_USER:    "USER",
		sessionv1.PrincipalType_PRINCIPAL_TYPE_GROUP:   "GROUP",
		sessionv1.PrincipalType_PRINCIPAL_TYPE_SYSTEM:  "SYSTEM",
		sessionv1.PrincipalType_PRINCIPAL_TYPE_SERVICE: "SERVICE",
	}
)

func valueNamed[Enum ~int32](names map[Enum]string, name string) (value Enum, known bool) {
	for value := range names {
		if names[value] == name {
			return value, true
		}
	}
	return 0, name == ""
}

func fromProto(req *tasksv1.PutRequest) (*store.Task, error) {
	task := req.GetTask()
	key, err := taskKey(req.GetTenant(), task.GetTaskId())
	if err := cmp.Or(err, checkTask(task)); err != nil {
		return nil, err
	}
	return &store.Task{
		Key:          key,
		Tenant:       req.GetTenant(),
		SessionID:    task.GetSessionId(),
		Generation:   req.GetGeneration(),
		ExecutionID:  task.GetExecutionId(),
		ContextID:    task.GetContextId(),
		SubagentName: task.GetName(),
		Description:  task.GetDescription(),
		LostInput:    task.GetLostInput(),
		Owner:        ownerFromProto(task.GetOwner()),
		OwnerName:    task.GetOwner().GetDisplayName(),
		OutputOffset: task.GetOutputOffset(),
		StartedAt:    timeFromProto(task.GetStartedAt()),
		Progress: store.Progress{
			State:       cmp.Or(stateNames[task.GetState()], store.Pending),
			EndedAt:     timeFromProto(task.GetEndedAt()),
			HeartbeatAt: timeFromProto(task.GetLastHeartbeatAt()),
		},
	}, nil
}

func toProto(task *store.Task) (*sessionv1.Task, error) {
	_, id := keys.Split(task.Key)
	state, known := valueNamed(stateNames, task.State)
	if !known {
		return nil, fault.UnknownFormat.Errorf("task %q is stored with the unknown state %q", id, task.State)
	}
	ownerType, known := valueNamed(ownerTypeNames, task.Owner.Type)
	if !known {
		return nil, fault.UnknownFormat.Errorf("task %q is stored with the unknown owner type %q", id, task.Owner.Type)
	}
	var owner *sessionv1.Principal
	if task.HasOwner() {
		owner = &sessionv1.Principal{Type: ownerType, Id: task.Owner.ID, DisplayName: task.OwnerName}
	}
	var lostInput string
	if !ended(&task.Progress) || task.NoticeDueAt != nil {
		lostInput = task.LostInput
	}
	return &sessionv1.Task{
		TaskId:          id,
		SessionId:       task.SessionID,
		ExecutionId:     task.ExecutionID,
		Name:            task.SubagentName,
		Description:     task.Description,
		State:           state,
		StartedAt:       timeToProto(task.StartedAt),
		EndedAt:         timeToProto(task.EndedAt),
		OutputOffset:    task.OutputOffset,
		Owner:           owner,
		ContextId:       task.ContextID,
		LastHeartbeatAt: timeToProto(task.HeartbeatAt),
		LostInput:       lostInput,
	}, nil
}

func filterFromProto(req *tasksv1.ListRequest) (store.Filter, error) {
	return store.Filter{
		Tenant:    req.GetTenant(),
		AfterKey:  keys.Scope(req.GetTenant(), req.GetAfter()),
		SessionID: req.GetSessionId(),
		ContextID: req.GetContextId(),
		State:     stateNames[req.GetState()],
		Owner:     ownerFromProto(req.GetOwner()),
	}, cmp.Or(checkTenant(req.GetTenant()), checkName("after", req.GetAfter()), checkFilterable(req))
}

func ownerFromProto(owner *sessionv1.Principal) store.Owner {
	return store.Owner{Type: ownerTypeNames[owner.GetType()], ID: owner.GetId()}
}

// toMillisecond drops what a MongoDB date would, so that a time is the same on every backend and after an import.
func toMillisecond(t time.Time) *time.Time { return new(t.Truncate(time.Millisecond)) }

func timeFromProto(t *timestamppb.Timestamp) *time.Time {
	if t == nil {
		return nil
	}
	return toMillisecond(t.AsTime())
}

func timeToProto(t *time.Time) *timestamppb.Timestamp {
	if t == nil {
		return nil
	}
	return timestamppb.New(*t)
}
