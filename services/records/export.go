package records

import (
	"cmp"
	"context"
	"slices"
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
	if r.ValueBytes > 0 {
		all.UserValues = &recordsv1.NameRange{Removals: r.Removals}
	}
	if r.Files.Count > 0 {
		all.Files = &recordsv1.NameRange{Removals: r.Files.Removals}
	}
	return chains, all
}

func errValuesChanged() error {
	return fault.VersionMismatch.Errorf("the session has been deleted, has lost a value or a file, or has ended its durable chain since the first page: read the session again")
}

// ExportValues leaves out what has been added since the export began. A step that has ended since shows as ended.
func (h *handler) ExportValues(ctx context.Context, req *recordsv1.ExportValuesRequest) (*recordsv1.ExportValuesResponse, error) {
	r, err := h.openRange(ctx, req)
	if err != nil {
		return nil, err
	}
	rest, read := proto.CloneOf(req.GetRest()), h.readGroups
	switch {
	case len(rest.GetBaseTexts()) > 0:
		read = h.readBaseText
	case rest.GetUserValues() != nil:
		read = h.readUserValues
	case rest.GetGroupsRead():
		read = h.readFiles
	}
	values, readErr := read(ctx, r, rest)
	// Checking after the read too catches a delete that raced with it.
	if _, err := h.openRange(ctx, req); err != nil || readErr != nil {
		return nil, cmp.Or(err, readErr)
	}
	if rest.GetGroupsRead() && rest.GetUserValues() == nil && rest.GetFiles() == nil {
		rest = nil
	}
	return &recordsv1.ExportValuesResponse{Values: values, Rest: rest}, nil
}

// openRange fails unless the record still has all that is left of an export.
func (h *handler) openRange(ctx context.Context, req *recordsv1.ExportValuesRequest) (*record, error) {
	r, err := h.open(ctx, req.GetSessionKey(), store.Brief)
	if rest := req.GetRest(); err == nil && (rest == nil || r.checkServed(&rest.Generation) != nil || r.hasRemovedFrom(rest)) {
		err = errValuesChanged()
	}
	return r, err
}

// readBaseText reads one text, since that may fill a page, and moves rest on.
func (h *handler) readBaseText(ctx context.Context, r *record, rest *recordsv1.ValueRange) ([]*sessionv1.ExportedValue, error) {
	value, err := h.value(ctx, r, baseGroup, rest.GetBaseTexts()[0])
	if err != nil {
		return nil, err
	}
	if value == nil || value.Position > rest.GetThroughPosition() {
		return nil, errValuesChanged()
	}
	rest.BaseTexts = rest.GetBaseTexts()[1:]
	return r.exportValues([]store.Value{*value}, rest)
}

// isReadApart reports whether an export gets a group's values in another way than readGroups.
func isReadApart(group string) bool {
	return slices.Contains([]string{baseGroup, summaryGroup, userValueGroup, fileGroup}, group) || strings.HasPrefix(group, chunkGroupPrefix)
}

// readGroups reads a page of the other values, and moves rest on.
func (h *handler) readGroups(ctx context.Context, r *record, rest *recordsv1.ValueRange) (_ []*sessionv1.ExportedValue, err error) {
	var values []store.Value
	room := int64(service.PageBytes)
	for groups := 0; groups < groupsPerExport && len(values) < limits.PageSize && room > 0; groups++ {
		if rest.GetAfterPosition() == 0 {
			if rest.Group, err = h.store.NextGroup(ctx, r.row.Key, rest.GetGroup()); err != nil {
				return nil, err
			}
		}
		if rest.GroupsRead = rest.GetGroup() == ""; rest.GetGroupsRead() {
			break
		}
		after := rest.GetAfterPosition()
		if rest.AfterPosition = 0; isReadApart(rest.GetGroup()) {
			continue
		}
		page, more, err := h.store.Values(ctx, r.row.Key, store.ValueQuery{Group: rest.GetGroup(), AfterPosition: after, Limit: limits.PageSize - len(values), MaxBytes: room})
		if err != nil {
			return nil, err
		}
		for _, value := range page {
			if values, room = append(values, value), room-int64(len(value.Body)); more {
				rest.AfterPosition = value.Position
			}
		}
	}
	return r.exportValues(values, rest)
}

func (r *record) exportValues(values []store.Value, rest *recordsv1.ValueRange) (page []*sessionv1.ExportedValue, _ error) {
	for _, value := range values {
		if r.unlessErased(&value) == nil || value.Position > rest.GetThroughPosition() {
			continue
		}
		exported, err := exportValue(value)
		if err != nil {
			return nil, r.unreadable(err)
		}
		if exported != nil {
			page = append(page, exported)
		}
	}
	return page, nil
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
