package records

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// run is the attempt that may write the journal, until it commits or the fence rises. An attempt that uses no step has none.
type run struct {
	TurnID string `json:"turnId"`
	Number int64  `json:"number"`
	Fence  int64  `json:"fence"`
	Retry  int32  `json:"retry,omitzero"`
	// AfterPosition is the last that a value had been given when the attempt began.
	AfterPosition int64 `json:"afterPosition,omitzero"`
	// RetentionMicros is how long the journal is kept if the attempt succeeds.
	RetentionMicros int64 `json:"retentionMicros"`
	Durable         bool  `json:"durable,omitzero"`
	Usage           usage `json:"usage,omitzero"`
	UnendedSteps    int32 `json:"unendedSteps,omitzero"`
}

// usage holds iterations, and then prompt, completion and total tokens.
type usage [4]int64

func (u usage) proto() *sessionv1.TurnUsage {
	return &sessionv1.TurnUsage{Iterations: u[0], PromptTokens: u[1], CompletionTokens: u[2], TotalTokens: u[3]}
}

func usageOf(counts modelproto.Counts) usage {
	return usage{counts.GetIterations(), counts.GetPromptTokens(), counts.GetCompletionTokens(), counts.GetTotalTokens()}
}

// liveRun returns the zero run if no attempt may write the journal.
func (r *record) liveRun() run {
	if r.Run.Fence != r.Fence {
		return run{}
	}
	return r.Run
}

func (r run) progress(more *sessionv1.Usage) *recordsv1.Progress {
	return &recordsv1.Progress{RunNumber: r.Number, Usage: modelproto.AddUsage(r.Usage.proto(), more), UnendedSteps: r.UnendedSteps}
}

// checkWriter is in effect inside the write: a new fence changes the revision, so one that
// lands between here and the save fails the save, and the next attempt stops here.
// The holder counts too, because a database that has been restored gives its fences out again.
func (r *record) checkWriter(w *recordsv1.Writer) error {
	if !r.live || w.GetFence() == 0 || w.GetFence() != r.Fence || w.GetHolderId() != r.HolderID || w.GetGeneration() != r.Generation {
		return fault.LeaseLost.Errorf("the claim on session %q has been superseded", r.id())
	}
	return nil
}

func (r *record) checkLastTurn(turnID string) error {
	if turnID != r.LastTurn.ID {
		return fault.VersionMismatch.Errorf("the record's last turn is %q, not %q", r.LastTurn.ID, turnID)
	}
	return nil
}

func (h *handler) BeginRun(ctx context.Context, req *recordsv1.BeginRunRequest) (*recordsv1.BeginRunResponse, error) {
	r, err := h.update(ctx, req.GetSessionKey(), store.Brief, func(r *record) error {
		if err := r.checkWriter(req.GetWriter()); err != nil || r.liveRun().Number == req.GetRunNumber() {
			return err
		}
		// Under one fence, only a commit ends an attempt. So a copy of this call that has stalled cannot bring one back.
		if err := r.checkLastTurn(req.GetIfLastTurnId()); err != nil {
			return err
		}
		r.Run, r.changed = run{
			TurnID: req.GetTurnId(), Number: req.GetRunNumber(), Fence: r.Fence, Retry: req.GetRetry(), AfterPosition: r.LastPosition,
			RetentionMicros: req.GetRetention().AsDuration().Microseconds(), Durable: req.GetDurable(),
		}, true
		if err := h.openJournal(ctx, r, req.GetChainId(), req.GetContinues()); err != nil {
			return err
		}
		if !req.GetDurable() || r.Base.FirstTurnID != req.GetFirstTurnId() {
			r.dropBase()
		}
		if req.GetDurable() && r.Base.FirstTurnID == "" {
			r.Base = base{FirstTurnID: req.GetFirstTurnId(), MessageCount: r.contextCount()}
		}
		return h.addAnswers(ctx, r, req)
	})
	if err != nil || !req.GetDurable() {
		return &recordsv1.BeginRunResponse{}, err
	}
	shown, err := h.readBase(ctx, r)
	return &recordsv1.BeginRunResponse{Base: shown}, err
}

// addAnswers skips a suspension whose answers an earlier attempt has added.
func (h *handler) addAnswers(ctx context.Context, r *record, req *recordsv1.BeginRunRequest) error {
	if len(req.GetAnswers()) == 0 || r.Journal.AnsweredTurnID == req.GetSuspendedTurnId() {
		return nil
	}
	r.Journal.AnsweredTurnID = req.GetSuspendedTurnId()
	for _, answered := range req.GetAnswers() {
		known, err := h.value(ctx, r, journalGroup(req.GetChainId()), answered.GetName())
		if err != nil {
			return err
		}
		if known != nil {
			continue
		}
		if err := r.putStep(answered.GetName(), nil, modelproto.StepOf(answered, req.GetSuspendedTurnId())); err != nil {
			return err
		}
	}
	return nil
}

// checkWaits refuses a suspension that would take the chain past a limit.
func (r *record) checkWaits(waits []*sessionv1.Wait) error {
	if len(waits) > 0 && r.liveRun().Number != 0 {
		if err := r.Journal.checkRoom(len(waits), 0); err != nil {
			return err
		}
	}
	for _, wait := range waits {
		if wait.GetCall() != nil && r.Parent.Depth >= limits.Depth {
			return fault.TooLarge.Errorf("wait %q would nest sub-agents %d deep, over the limit of %d", wait.GetName(), r.Parent.Depth+1, limits.Depth)
		}
	}
	return nil
}

// endRun follows a commit, and returns what its attempt has done, or nil if that is nothing.
func (r *record) endRun(commit *recordsv1.Commit) *recordsv1.Progress {
	ended := r.liveRun()
	if r.Run = (run{}); ended.Number != 0 && r.Journal.Steps > 0 && commit.GetState() == sessionv1.TurnState_TURN_STATE_SUCCEEDED {
		r.expireGroup(journalGroup(r.Journal.ChainID), r.now.Add(time.Duration(ended.RetentionMicros)*time.Microsecond))
	}
	if progress := ended.progress(commit.GetUsage()); proto.Size(progress) > 0 {
		return progress
	}
	return nil
}
