package records

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
	"aimon.example/sessiond.git/services/records/internal/store"
)

func (h *handler) Write(ctx context.Context, req *recordsv1.WriteRequest) (*recordsv1.WriteResponse, error) {
	change := req.GetChange()
	if change == nil {
		return nil, fault.InvalidField.Errorf("change is missing")
	}
	write, err := receiptFor(req)
	if err != nil {
		return nil, err
	}
	r, err := h.update(ctx, req.GetSessionKey(), store.Full, func(r *record) error {
		if req.GetUnclaimed() != nil {
			return h.writeUnclaimed(ctx, r, req, write)
		}
		writer := &recordsv1.Writer{Generation: *cmp.Or(req.Generation, &r.Generation), Fence: req.GetFence(), HolderId: req.GetHolderId()}
		if err := r.checkWriter(writer); err != nil {
			return err
		}
		if change.GetImport() != nil {
			return h.importChunk(r, change)
		}
		// Repeats come before the conditions, which their first arrival has made stale.
		if change.GetCommit() != nil && r.LastTurn.ID != "" && r.LastTurn.ID == change.GetTurnId() {
			return nil
		}
		if repeat, err := r.hasApplied(write); repeat || err != nil {
			return err
		}
		return h.apply(ctx, r, req, write)
	})
	if err != nil {
		return nil, err
	}
	return &recordsv1.WriteResponse{Head: r.head()}, nil
}

// writeUnclaimed needs no lease: while the fence is nobody's, no claim can write, and a new claim reads the record as it raises the fence.
func (h *handler) writeUnclaimed(ctx context.Context, r *record, req *recordsv1.WriteRequest, write *receipt) error {
	terms := req.GetUnclaimed()
	if terms.IfGeneration != nil && (!r.live || terms.GetIfGeneration() != r.Generation) {
		return fault.SessionNotFound.Errorf("there is no session %q of generation %d: it may have been deleted", r.id(), terms.GetIfGeneration())
	}
	agent := terms.GetAgent()
	if r.row.Agent != "" && (len(terms.GetOnlyAgents()) == 0 || slices.Contains(terms.GetOnlyAgents(), r.row.Agent)) {
		agent = r.row.Agent
	}
	if err := cmp.Or(r.bindOwner(terms.GetOwner(), ""), r.provision(agent, nil)); err != nil || proto.Size(req.GetChange()) == 0 {
		return cmp.Or(err, r.checkConditions(req))
	}
	if repeat, err := r.hasApplied(write); repeat || err != nil {
		return err
	}
	if r.HolderID != "" {
		return fault.Held.Errorf("session %q has been claimed", r.id())
	}
	return h.apply(ctx, r, req, write)
}

// apply makes a change that the writer may make, and that is no repeat.
func (h *handler) apply(ctx context.Context, r *record, req *recordsv1.WriteRequest, write *receipt) error {
	change := req.GetChange()
	// A keep that removes nothing now would remove later messages if it were repeated.
	changesMessages := r.isChangedBy(change) || change.Keep != nil
	if err := r.checkConditions(req); err != nil {
		return err
	}
	if r.erasesHistory(change) {
		r.RewrittenAfterTurnID = r.LastTurn.ID
	}
	if err := cmp.Or(r.guardBase(req), r.follow(change)); err != nil {
		return err
	}
	if err := h.changeMessages(ctx, r, change); err != nil {
		return err
	}
	if err := h.changeUserValues(ctx, r, change); err != nil {
		return err
	}
	if change.GetCommit() != nil || len(change.GetMessages()) > 0 {
		r.touch(r.exactNow)
	}
	r.changeTexts(change)
	r.dropOldReceipts()
	if req.GetUnclaimed() != nil && (changesMessages || req.IfVersion != nil) {
		r.rememberUnclaimed(write)
	} else {
		r.remember(write)
	}
	r.Version++
	r.changed = true
	return r.changeSideFields(change)
}

func (r *record) checkVersion(version *int64) error {
	if version != nil && *version != r.Version {
		return fault.VersionMismatch.Errorf("ifVersion is %d, but the record's version is %d", *version, r.Version)
	}
	return nil
}

func (r *record) checkConditions(req *recordsv1.WriteRequest) error {
	if err := r.checkVersion(req.IfVersion); err != nil {
		return err
	}
	// A delayed copy of an earlier commit must not run again after the next turn's.
	if commit := req.GetChange().GetCommit(); commit != nil {
		return cmp.Or(r.checkLastTurn(commit.GetIfLastTurnId()), r.checkWaits(commit.GetWaits()))
	}
	return nil
}

func (r *record) changeTexts(change *recordsv1.Change) {
	if change.SystemPrompt != nil && change.GetSystemPrompt() != r.systemPrompt {
		r.systemPrompt = change.GetSystemPrompt()
		r.pending.Texts.SystemPrompt = []byte(r.systemPrompt)
	}
	if change.State != nil && change.GetState() != r.state {
		r.state = change.GetState()
		r.pending.Texts.State = []byte(r.state)
	}
}

func (r *record) changeSideFields(change *recordsv1.Change) error {
	switch side := change.GetSide().(type) {
	case *recordsv1.Change_Commit:
		return r.commit(change.GetTurnId(), side.Commit)
	case *recordsv1.Change_TotalsAndBudgetOverride:
		if err := r.setBudget(modelproto.Budget(side.TotalsAndBudgetOverride.GetBudgetOverride())); err != nil || side.TotalsAndBudgetOverride.GetTotals() == nil {
			return err
		}
		return r.setTotals(modelproto.Totals(side.TotalsAndBudgetOverride.GetTotals()))
	case *recordsv1.Change_CompactionFailures:
		return r.countCompactionFailures(side.CompactionFailures)
	}
	return nil
}

func (r *record) commit(turnID string, commit *recordsv1.Commit) error {
	if turnID == "" {
		return fault.InvalidField.Errorf("turnId is empty")
	}
	r.LastTurn = lastTurn{ID: turnID, State: commit.GetState(), Fence: r.Fence, CommittedAt: r.now}
	result := &recordsv1.CommittedTurn{
		Answer: commit.GetAnswer(), Error: commit.GetError(), Waits: commit.GetWaits(), UsedTurnIds: commit.GetUsedTurnIds(), Progress: r.endRun(commit),
	}
	return errors.Join(r.setResult(result), r.setTotals(r.totals.AddTurn(modelproto.Usage(commit.GetUsage()))))
}

func (r *record) setResult(result *recordsv1.CommittedTurn) (err error) {
	r.result = result
	// An empty result is not nil, so it replaces the one before.
	r.pending.Texts.LastResult, err = proto.MarshalOptions{}.MarshalAppend([]byte{}, r.result)
	return err
}

func (r *record) setTotals(totals sessionmodel.SessionTotals) (err error) {
	r.totals.SessionTotals = totals
	r.row.Totals, err = codec.EncodeTotals(r.totals)
	return err
}

func (r *record) setBudget(budget *sessionmodel.ExecutionBudget) (err error) {
	switch {
	case budget == nil:
		r.budget = nil
	case r.budget == nil:
		r.budget = &codec.BudgetOverride{ExecutionBudget: *budget}
	default:
		r.budget.ExecutionBudget = *budget
	}
	if r.row.BudgetOverride, err = codec.EncodeBudgetOverride(r.budget); err != nil {
		return fault.InvalidField.Errorf("budgetOverride is not valid: %v", err)
	}
	return nil
}

func (r *record) countCompactionFailures(change recordsv1.CounterChange) error {
	switch change {
	case recordsv1.CounterChange_COUNTER_CHANGE_INCREMENT:
		r.row.CompactionFailures = min(r.row.CompactionFailures, math.MaxInt32-1) + 1
	case recordsv1.CounterChange_COUNTER_CHANGE_RESET:
		r.row.CompactionFailures = 0
	default:
		return fault.InvalidField.Errorf("compactionFailures is %v, neither an increment nor a reset", change)
	}
	return nil
}
