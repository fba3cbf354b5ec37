package protocol

import (
	"cmp"
	"context"
	"encoding/hex"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
)

// A notice that could not be delivered is tried again after this.
const noticeHiddenFor = 10 * time.Second

// lifeOf tells a task from others that have had its id.
func lifeOf(task *sessionv1.Task, at *timestamppb.Timestamp) string {
	return hex.EncodeToString(digest(task.GetTaskId(), at.AsTime().Format(time.RFC3339Nano))[:16])
}

// AddTaskUsage adds what is new of a task's usage to its session's totals.
func (p *Protocol) AddTaskUsage(ctx context.Context, tenant, taskID string, usage *sessionv1.Usage) error {
	found, err := p.tasks.Find(ctx, &tasksv1.FindRequest{Tenant: tenant, TaskId: taskID})
	task := found.GetTask()
	if task.GetSessionId() == "" {
		return err
	}
	_, err = p.records.AddTaskUsage(ctx, &recordsv1.AddTaskUsageRequest{
		SessionKey: keys.Scope(tenant, task.GetSessionId()), Generation: found.GetGeneration(), Task: lifeOf(task, task.GetStartedAt()), Usage: usage,
	})
	return err
}

// TellOfLostTasks submits the lost_input of up to limit tasks whose heartbeat has stopped, and returns how many it had.
func (p *Protocol) TellOfLostTasks(ctx context.Context, limit int) (int, error) {
	taken, err := p.tasks.TakeNotices(ctx, &tasksv1.TakeNoticesRequest{HideFor: durationpb.New(noticeHiddenFor), Limit: int32(limit)})
	for _, taskKey := range taken.GetTaskKeys() {
		if ctx.Err() == nil {
			p.logSkipped(ctx, "tell of a lost task", p.tellOfLostTask(ctx, taskKey))
		}
	}
	return len(taken.GetTaskKeys()), cmp.Or(err, ctx.Err())
}

// tellOfLostTask may be repeated, since the turn's key names this ending of this task.
func (p *Protocol) tellOfLostTask(ctx context.Context, taskKey string) error {
	tenant, taskID := keys.Split(taskKey)
	found, err := p.tasks.Find(ctx, &tasksv1.FindRequest{Tenant: tenant, TaskId: taskID})
	task := found.GetTask()
	if task.GetEndedAt() == nil || task.GetLostInput() == "" {
		return err
	}
	_, err = p.submit(ctx, keys.Scope(tenant, task.GetSessionId()), submission{
		SubmitRequest: &sessionv1.SubmitRequest{Input: task.GetLostInput(), IdempotencyKey: "lost-task-" + lifeOf(task, task.GetEndedAt())},
		ifGeneration:  new(found.GetGeneration()),
	})
	if err == nil || fault.SessionNotFound.Is(err) || fault.KeyReused.Is(err) {
		_, err = p.tasks.ClearNotice(ctx, &tasksv1.ClearNoticeRequest{Tenant: tenant, TaskId: taskID, EndedAt: task.GetEndedAt()})
	}
	return err
}
