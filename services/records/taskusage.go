package records

import (
	"context"

	"google.golang.org/protobuf/proto"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// Each value in this group is the most that one task has reported.
const taskUsageGroup = "tasks"

func (h *handler) AddTaskUsage(ctx context.Context, req *recordsv1.AddTaskUsageRequest) (*recordsv1.AddTaskUsageResponse, error) {
	return &recordsv1.AddTaskUsageResponse{}, h.updateValue(ctx, req.GetSessionKey(), taskUsageGroup, req.GetTask(), func(r *record, known *store.Value) error {
		if !r.live || r.Importing != nil || r.Generation != req.GetGeneration() {
			return nil
		}
		counted := new(sessionv1.TurnUsage)
		if known != nil {
			if err := proto.Unmarshal(known.Body, counted); err != nil {
				return err
			}
		}
		most, added := usageOf(counted), usage{}
		for i, count := range usageOf(modelproto.AddUsage(req.GetUsage())) {
			added[i], most[i] = max(count-most[i], 0), max(count, most[i])
		}
		if added == (usage{}) {
			return nil
		}
		body, err := proto.Marshal(most.proto())
		if err != nil {
			return err
		}
		r.putValue(taskUsageGroup, req.GetTask(), known, body)
		return r.addToTotals(added.proto())
	})
}

// addToTotals counts no turn.
func (r *record) addToTotals(used *sessionv1.TurnUsage) error {
	totals := r.totals.AddTurn(modelproto.UsageOf(used))
	totals.TurnCount = r.totals.TurnCount
	return r.setTotals(totals)
}
