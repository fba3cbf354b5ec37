package records

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/internal/contract/size"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// journal counts the steps of the chain that last began a run. Each step is a value in that chain's group.
type journal struct {
	ChainID string `json:"chainId"`
	Steps   int32  `json:"steps,omitzero"`
	Bytes   int64  `json:"bytes,omitzero"`
	// AnsweredTurnID is the last suspended turn whose answers are among the steps.
	AnsweredTurnID string `json:"answeredTurnId,omitzero"`
}

func journalGroup(chainID string) string { return "steps/" + chainID }

func (j *journal) count(step *sessionv1.Step, isNew bool) {
	if isNew {
		j.Steps++
	}
	j.Bytes += int64(len(step.GetResult()) + len(step.GetError().GetMessage()))
}

func (j *journal) checkRoom(steps, bytes int) error {
	switch {
	case steps > 0 && int(j.Steps)+steps > limits.Steps:
		return fault.TooLarge.Errorf("the chain would have %d steps and waits, over the limit of %d", int(j.Steps)+steps, limits.Steps)
	case (steps > 0 || bytes > 0) && j.Bytes+int64(bytes) > limits.JournalBytes:
		return fault.TooLarge.Errorf("the chain's steps would take %d bytes, over the limit of %s", j.Bytes+int64(bytes), size.Bytes(limits.JournalBytes))
	}
	return nil
}

// openJournal counts a chain's steps again if another chain has run in between, as one may unless the chain is durable or waits.
func (h *handler) openJournal(ctx context.Context, r *record, chainID string, continues bool) error {
	if r.Journal.ChainID == chainID {
		return nil
	}
	r.Journal = journal{ChainID: chainID}
	query := store.ValueQuery{Group: journalGroup(chainID), AfterPosition: r.ErasedPosition, Limit: limits.PageSize, MaxBytes: service.PageBytes}
	for more := continues || chainID != r.Run.TurnID; more; {
		values, followed, err := h.store.Values(ctx, r.row.Key, query)
		if err != nil {
			return err
		}
		for _, value := range values {
			step, err := r.showStep(value, 0)
			if err != nil {
				return err
			}
			r.Journal.count(step, true)
			query.AfterPosition = value.Position
		}
		more = followed
	}
	return nil
}

// WriteStep takes the turn for its chain's first, as most are, so that one read brings the record and the step.
func (h *handler) WriteStep(ctx context.Context, req *recordsv1.WriteStepRequest) (*recordsv1.WriteStepResponse, error) {
	res := new(recordsv1.WriteStepResponse)
	err := h.updateValue(ctx, req.GetSessionKey(), journalGroup(req.GetTurnId()), req.GetName(), func(r *record, known *store.Value) (err error) {
		if err := r.checkWriter(req.GetWriter()); err != nil {
			return err
		}
		if r.liveRun().TurnID != req.GetTurnId() {
			return fault.TurnNotRunning.Errorf("turn %q is not running under this claim", req.GetTurnId())
		}
		if r.Journal.ChainID != req.GetTurnId() {
			if known, err = h.value(ctx, r, journalGroup(r.Journal.ChainID), req.GetName()); err != nil {
				return err
			}
		}
		res.Step, err = r.writeStep(req, known)
		return err
	})
	return res, err
}

func (r *record) writeStep(req *recordsv1.WriteStepRequest, known *store.Value) (*sessionv1.Step, error) {
	var step *sessionv1.Step
	if known != nil {
		var err error
		if step, err = r.showStep(*known, r.Run.Retry); err != nil {
			return nil, err
		}
	}
	switch {
	case !req.GetEnd() && known != nil:
		return step, nil
	case !req.GetEnd():
		r.Run.UnendedSteps++
		step = &sessionv1.Step{TurnId: req.GetTurnId(), BeganAt: timestamppb.New(r.now)}
		err := cmp.Or(r.Journal.checkRoom(1, 0), r.putStep(req.GetName(), nil, step))
		step.Name, step.State = req.GetName(), sessionv1.StepState_STEP_STATE_NEW
		return step, err
	case step.GetState() != sessionv1.StepState_STEP_STATE_ENDED || step.GetMayRunAgain():
		return nil, r.endStep(req, known, step)
	case step.GetResult() == req.GetResult() && proto.Equal(step.GetError(), req.GetError()):
		return nil, nil
	}
	return step, nil
}

// endStep always has room for the error of a step that has begun, so that a full journal leaves none in doubt.
func (r *record) endStep(req *recordsv1.WriteStepRequest, known *store.Value, was *sessionv1.Step) error {
	added := 0
	if known == nil {
		added = 1
	}
	if err := r.Journal.checkRoom(added, len(req.GetResult())); err != nil {
		return err
	}
	if was.GetState() == sessionv1.StepState_STEP_STATE_NEW {
		r.Run.UnendedSteps--
	}
	used := modelproto.AddUsage(req.GetUsage())
	if used != nil {
		r.Run.Usage = usageOf(modelproto.AddUsage(r.Run.Usage.proto(), used))
		if err := r.addToTotals(used); err != nil {
			return err
		}
	}
	return r.putStep(req.GetName(), known, &sessionv1.Step{
		Result: req.GetResult(), Error: req.GetError(), Usage: used, TurnId: req.GetTurnId(), BeganAt: was.GetBeganAt(), EndedAt: timestamppb.New(r.now),
		Duration: req.GetDuration(),
	})
}

func (r *record) putStep(name string, known *store.Value, step *sessionv1.Step) error {
	body, err := proto.Marshal(&recordsv1.StoredStep{Step: step, Retry: r.Run.Retry})
	r.Journal.count(step, known == nil)
	r.putValue(journalGroup(r.Journal.ChainID), name, known, body)
	return err
}

// decodeStep shows a step that has not ended as in doubt.
func decodeStep(value store.Value) (*recordsv1.StoredStep, error) {
	stored := &recordsv1.StoredStep{Step: new(sessionv1.Step)}
	err := proto.UnmarshalOptions{Merge: true}.Unmarshal(value.Body, stored)
	if stored.Step.Name, stored.Step.State = value.Name, sessionv1.StepState_STEP_STATE_IN_DOUBT; stored.GetStep().GetEndedAt() != nil {
		stored.Step.State = sessionv1.StepState_STEP_STATE_ENDED
	}
	return stored, err
}

// showStep takes how many times the chain had been retried, for the turn that asks.
func (r *record) showStep(value store.Value, retry int32) (*sessionv1.Step, error) {
	stored, err := decodeStep(value)
	if err != nil {
		return nil, fmt.Errorf("decode step %q of session %q: %w", value.Name, r.row.Key, err)
	}
	step := stored.GetStep()
	if step.GetEndedAt() != nil {
		step.MayRunAgain = step.GetError() != nil && step.GetWait() == nil && stored.GetRetry() < retry
	} else if r.begunByLiveRun(value) {
		step.State = sessionv1.StepState_STEP_STATE_NEW
	}
	return step, nil
}

// begunByLiveRun goes by positions, because a ledger that has been restored gives its run numbers out again.
// A value beyond the last position was written after the record was read.
func (r *record) begunByLiveRun(value store.Value) bool {
	live := r.liveRun()
	return live.Number != 0 && value.Position > live.AfterPosition && value.Position <= r.LastPosition
}

func (h *handler) ListSteps(ctx context.Context, req *recordsv1.ListStepsRequest) (*recordsv1.ListStepsResponse, error) {
	r, values, next, err := h.listValues(ctx, req.GetSessionKey(), journalGroup(req.GetChainId()), req.GetAfter(), req.GetLimit())
	if err != nil {
		return nil, err
	}
	res := &recordsv1.ListStepsResponse{Next: next}
	for _, value := range values {
		step, err := r.showStep(value, req.GetRetry())
		if err != nil {
			return nil, err
		}
		res.Steps = append(res.Steps, step)
	}
	return res, nil
}
