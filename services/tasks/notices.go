package tasks

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/tasks/internal/store"
)

func addNotice(task *store.Task, now time.Time) {
	if task.LostInput != "" {
		task.NoticeDueAt = toMillisecond(now)
	}
}

// TakeNotices moves each notice that it returns behind the others, so one that cannot be delivered holds up none.
func (h *handler) TakeNotices(ctx context.Context, req *tasksv1.TakeNoticesRequest) (*tasksv1.TakeNoticesResponse, error) {
	hideFor := req.GetHideFor().AsDuration()
	if err := cmp.Or(check.That(hideFor > 0, "hideFor is not positive"), check.That(req.GetLimit() > 0, "limit is less than 1")); err != nil {
		return nil, err
	}
	due, err := h.store.DueNotices(ctx, int(req.GetLimit()))
	if err != nil {
		return nil, err
	}
	taken, err := h.updateEach(ctx, due, func(task *store.Task, now time.Time) (bool, error) {
		if task.NoticeDueAt == nil || task.NoticeDueAt.After(now) {
			return false, nil
		}
		task.NoticeDueAt = toMillisecond(now.Add(hideFor))
		return true, nil
	})
	return &tasksv1.TakeNoticesResponse{TaskKeys: taken}, err
}

func (h *handler) ClearNotice(ctx context.Context, req *tasksv1.ClearNoticeRequest) (*tasksv1.ClearNoticeResponse, error) {
	_, _, err := h.advance(ctx, req, func(task *store.Task, _ time.Time) (bool, error) {
		if task.NoticeDueAt == nil || !proto.Equal(timeToProto(task.EndedAt), req.GetEndedAt()) {
			return false, nil
		}
		task.NoticeDueAt = nil
		return true, nil
	})
	if fault.TaskNotFound.Is(err) {
		err = nil
	}
	return &tasksv1.ClearNoticeResponse{}, err
}
