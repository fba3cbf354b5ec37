package api

import (
	"cmp"
	"context"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
)

func checkChange(change *recordsv1.Change) error {
	return cmp.Or(
		check.OptionalID("turnId", change.GetTurnId()),
		check.Count("keep", change.GetKeep()),
		check.Text("state", change.GetState()),
		check.Text("systemPrompt", change.GetSystemPrompt()),
		check.Messages(change.GetMessages()),
		check.Compaction(change.GetCompaction()),
		check.Values(change.GetValues(), change.GetRemoveValues()),
		check.OptionalID("afterWriteId", change.GetLink().GetAfterWriteId()),
		check.That(change.GetLink() == nil || change.GetLink().GetWriteId() != "", "afterWriteId needs a writeId, for the next write to name"),
	)
}

func linkOf(afterWriteID *string, writeID string) *recordsv1.Link {
	if afterWriteID == nil {
		return nil
	}
	return &recordsv1.Link{AfterWriteId: *afterWriteID, WriteId: writeID}
}

type checkpointRequest interface {
	GetClaim() string
	GetWriteId() string
}

// checkpoint is a record write that ends no turn.
func (s *Server) checkpoint(
	ctx context.Context, req checkpointRequest, ifVersion *int64, change *recordsv1.Change, fieldErrors ...error,
) (*sessionv1.SessionRecord, error) {
	write := &recordsv1.WriteRequest{IfVersion: ifVersion, WriteId: req.GetWriteId(), Change: change}
	c, err := openClaim(ctx, req.GetClaim(),
		cmp.Or(fieldErrors...), check.Count("ifVersion", write.GetIfVersion()), check.OptionalID("writeId", write.GetWriteId()), checkChange(change))
	if err != nil {
		return nil, err
	}
	record, err := s.Protocol.WriteRecord(ctx, c, write)
	return record.GetRecord(), err
}

// Append implements HolderService.
func (s *Server) Append(ctx context.Context, req *sessionv1.AppendRequest) (*sessionv1.AppendResponse, error) {
	change := &recordsv1.Change{Messages: req.GetMessages(), TurnId: req.GetTurnId(), State: req.State, Link: linkOf(req.AfterWriteId, req.GetWriteId())}
	record, err := s.checkpoint(ctx, req, req.IfVersion, change)
	return &sessionv1.AppendResponse{Record: record}, err
}

// Rewrite implements HolderService.
func (s *Server) Rewrite(ctx context.Context, req *sessionv1.RewriteRequest) (*sessionv1.RewriteResponse, error) {
	change := &recordsv1.Change{
		Keep: req.Keep, Messages: req.GetMessages(), TurnId: req.GetTurnId(), State: req.State, SystemPrompt: req.SystemPrompt,
		Link: linkOf(req.AfterWriteId, req.GetWriteId()),
	}
	record, err := s.checkpoint(ctx, req, req.IfVersion, change,
		check.That(req.Keep != nil, "keep is required: it says how many leading messages stay, and 0 drops them all"))
	return &sessionv1.RewriteResponse{Record: record}, err
}

// Compact implements HolderService.
func (s *Server) Compact(ctx context.Context, req *sessionv1.CompactRequest) (*sessionv1.CompactResponse, error) {
	change := &recordsv1.Change{
		Compaction: &sessionv1.Compaction{ThroughSeq: req.GetThroughSeq(), Messages: req.GetMessages()},
		TurnId:     req.GetTurnId(), Link: linkOf(req.AfterWriteId, req.GetWriteId()),
	}
	record, err := s.checkpoint(ctx, req, req.IfVersion, change)
	return &sessionv1.CompactResponse{Record: record}, err
}

// PutValues implements HolderService.
func (s *Server) PutValues(ctx context.Context, req *sessionv1.PutValuesRequest) (*sessionv1.PutValuesResponse, error) {
	record, err := s.checkpoint(ctx, req, req.IfVersion, &recordsv1.Change{Values: req.GetValues(), RemoveValues: req.GetRemove()})
	return &sessionv1.PutValuesResponse{Record: record}, err
}

// SetTotalsAndBudgetOverride implements HolderService.
func (s *Server) SetTotalsAndBudgetOverride(
	ctx context.Context, req *sessionv1.SetTotalsAndBudgetOverrideRequest,
) (*sessionv1.SetTotalsAndBudgetOverrideResponse, error) {
	change := &recordsv1.Change{Side: &recordsv1.Change_TotalsAndBudgetOverride{
		TotalsAndBudgetOverride: &recordsv1.TotalsAndBudgetOverride{Totals: req.GetTotals(), BudgetOverride: req.GetBudgetOverride()},
	}}
	record, err := s.checkpoint(ctx, req, req.IfVersion, change,
		check.Count("totals.turnCount", req.GetTotals().GetTurnCount()),
		check.Counts("totals", req.GetTotals()),
		check.Budget(req.GetBudgetOverride()))
	return &sessionv1.SetTotalsAndBudgetOverrideResponse{Record: record}, err
}

// IncrementCompactionFailures implements HolderService.
func (s *Server) IncrementCompactionFailures(
	ctx context.Context, req *sessionv1.IncrementCompactionFailuresRequest,
) (*sessionv1.IncrementCompactionFailuresResponse, error) {
	record, err := s.checkpoint(ctx, req, req.IfVersion, counterChange(recordsv1.CounterChange_COUNTER_CHANGE_INCREMENT))
	return &sessionv1.IncrementCompactionFailuresResponse{Record: record}, err
}

// ResetCompactionFailures implements HolderService.
func (s *Server) ResetCompactionFailures(
	ctx context.Context, req *sessionv1.ResetCompactionFailuresRequest,
) (*sessionv1.ResetCompactionFailuresResponse, error) {
	record, err := s.checkpoint(ctx, req, req.IfVersion, counterChange(recordsv1.CounterChange_COUNTER_CHANGE_RESET))
	return &sessionv1.ResetCompactionFailuresResponse{Record: record}, err
}

func counterChange(how recordsv1.CounterChange) *recordsv1.Change {
	return &recordsv1.Change{Side: &recordsv1.Change_CompactionFailures{CompactionFailures: how}}
}
