package records

import (
	"context"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// groupsPerExport bounds the reads of one page.
const groupsPerExport = 100

func (r *record) beginExport() (*sessionv1.ExportedChains, *recordsv1.ValueRange) {
	chains := &sessionv1.ExportedChains{
		JournalChainId: r.Journal.ChainID, BaseTurnId: r.Base.FirstTurnID, BaseMessageCount: r.Base.MessageCount, OverwrittenTurnId: r.OverwrittenTurnID,
	}
	if r.LastPosition == r.ErasedPosition {
		return chains, nil
	}
	all := &recordsv1.ValueRange{Generation: r.Generation, ThroughPosition: r.LastPosition}
	if r.Base.SavedState {
		all.BaseTexts = append(all.BaseTexts, baseState)
	}
	if r.Base.SavedSystemPrompt {
		all.BaseTexts = append(all.BaseTexts, baseSystemPrompt)
	}
	return chains, all
}

func errValuesChanged() error {
	return fault.VersionMismatch.Errorf("the session has been deleted, or its durable chain has ended, since the first page: read the session again")
}

// ExportValues leaves out what has been added since the export began. A step that has ended since shows as ended.
func (h *handler) ExportValues(ctx context.Context, req *recordsv1.ExportValuesRequest) (*recordsv1.ExportValuesResponse, error) {
	res := &recordsv1.ExportValuesResponse{Rest: proto.CloneOf(req.GetRest())}
	read := h.readGroups
	if len(req.GetRest().GetBaseTexts()) > 0 {
		read = h.readBaseText
	}
	values, more, err := read(ctx, req.GetSessionKey(), res.GetRest())
	if err != nil {
		return nil, err
	}
	// Checking after the read, not before, catches a delete that raced with it.
	r, err := h.open(ctx, req.GetSessionKey(), store.Brief)
	if err != nil {
		return nil, err
	}
	if !r.live || r.Generation != req.GetRest().GetGeneration() {
		return nil, errValuesChanged()
	}
	for _, value := range values {
		if r.unlessErased(&value) == nil || value.Position > req.GetRest().GetThroughPosition() {
			continue
		}
		exported, err := exportValue(value)
		if err != nil {
			return nil, r.unreadable(err)
		}
		if exported != nil {
			res.Values = append(res.Values, exported)
		}
	}
	if !more {
		res.Rest = nil
	}
	return res, nil
}

// readBaseText reads one text, since that may fill a page, and moves rest on.
func (h *handler) readBaseText(ctx context.Context, key string, rest *recordsv1.ValueRange) (_ []store.Value, more bool, _ error) {
	_, value, err := h.store.LoadWithValue(ctx, key, baseGroup, rest.GetBaseTexts()[0])
	if err != nil {
		return nil, false, err
	}
	if value == nil || value.Position > rest.GetThroughPosition() {
		return nil, false, errValuesChanged()
	}
	rest.BaseTexts = rest.GetBaseTexts()[1:]
	return []store.Value{*value}, true, nil
}

// readGroups reads a page of the other values, and moves rest on.
func (h *handler) readGroups(ctx context.Context, key string, rest *recordsv1.ValueRange) (values []store.Value, more bool, err error) {
	room := int64(service.PageBytes)
	for groups := 0; groups < groupsPerExport && len(values) < limits.PageSize && room > 0; groups++ {
		if rest.GetAfterPosition() == 0 {
			if rest.Group, err = h.store.NextGroup(ctx, key, rest.GetGroup()); err != nil || rest.GetGroup() == "" {
				return values, false, err
			}
		}
		if rest.GetGroup() == baseGroup {
			continue
		}
		page, more, err := h.store.Values(ctx, key, store.ValueQuery{
			Group: rest.GetGroup(), AfterPosition: rest.GetAfterPosition(), Limit: limits.PageSize - len(values), MaxBytes: room,
		})
		if err != nil {
			return nil, false, err
		}
		rest.AfterPosition = 0
		for _, value := range page {
			if values, room = append(values, value), room-int64(len(value.Body)); more {
				rest.AfterPosition = value.Position
			}
		}
	}
	return values, true, nil
}

// exportValue returns nil for a grant that has been revoked.
func exportValue(value store.Value) (*sessionv1.ExportedValue, error) {
	chainID := strings.TrimPrefix(value.Group, journalGroup(""))
	switch {
	case value.Group == baseGroup && value.Name == baseState:
		return &sessionv1.ExportedValue{Kind: &sessionv1.ExportedValue_BaseState{BaseState: string(value.Body)}}, nil
	case value.Group == baseGroup:
		return &sessionv1.ExportedValue{Kind: &sessionv1.ExportedValue_BaseSystemPrompt{BaseSystemPrompt: string(value.Body)}}, nil
	case value.Group == grantGroup:
		stored, err := decodeGrant(&value)
		if stored.GetRevoked() {
			return nil, err
		}
		return &sessionv1.ExportedValue{Kind: &sessionv1.ExportedValue_Grant{Grant: stored.GetGrant()}}, err
	case value.Group == taskUsageGroup:
		counted := &sessionv1.CountedUsage{Task: value.Name, Usage: new(sessionv1.TurnUsage)}
		return &sessionv1.ExportedValue{Kind: &sessionv1.ExportedValue_TaskUsage{TaskUsage: counted}}, proto.Unmarshal(value.Body, counted.GetUsage())
	case value.Name == "":
		expiry := &sessionv1.JournalExpiry{ChainId: chainID, ExpiresAt: timestamppb.New(value.ExpiresAt.Truncate(time.Millisecond))}
		return &sessionv1.ExportedValue{Kind: &sessionv1.ExportedValue_JournalExpiry{JournalExpiry: expiry}}, nil
	}
	stored, err := decodeStep(value)
	step := &sessionv1.ExportedStep{ChainId: chainID, Step: stored.GetStep(), Retry: stored.GetRetry()}
	return &sessionv1.ExportedValue{Kind: &sessionv1.ExportedValue_Step{Step: step}}, err
}
