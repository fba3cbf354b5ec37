package records

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/services/records/internal/store"
)

func (h *handler) provisionImport(ctx context.Context, key string, terms *recordsv1.ImportTerms) (*recordsv1.ProvisionResponse, error) {
	if err := h.admitImport(ctx, key, terms); err != nil {
		return nil, err
	}
	r, err := h.update(ctx, key, store.Brief, func(r *record) error { return r.markImport(terms) })
	// Of two sessions that take the last of an owner's quota at once, at least one sees both here.
	if err == nil && r.Importing != nil && !r.Importing.Described && r.Files.Bytes > 0 {
		err = h.checkOwnerFiles(ctx, r)
	}
	if err == nil {
		err = h.eraseEarlierImport(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	return &recordsv1.ProvisionResponse{Head: r.head()}, nil
}

// admitImport checks the sizes before the session is found to exist, readable or not,
// so that nobody deletes a session to make room for one that does not fit.
func (h *handler) admitImport(ctx context.Context, key string, terms *recordsv1.ImportTerms) error {
	if !terms.GetBegin() {
		return nil
	}
	switch r, err := h.open(ctx, key, store.Brief); {
	case fault.UnknownFormat.Is(err):
		r = &record{row: store.Row{Key: key}}
		return cmp.Or(h.checkImportSizes(ctx, r, terms), r.exists())
	case err != nil || r.live && r.ImportID == terms.GetImportId():
		return err
	default:
		return h.checkImportSizes(ctx, r, terms)
	}
}

// markImport creates the record and marks it in one save. So a racing Submit either comes first, and the import
// finds a session, or comes second, and finds the mark. The owner comes with the mark, so DeleteOwner finds it too.
func (r *record) markImport(terms *recordsv1.ImportTerms) error {
	switch {
	case r.live && r.ImportID == terms.GetImportId():
		return nil
	case !terms.GetBegin():
		return r.importLost()
	case r.live && (r.Importing == nil || r.Importing.Fork || terms.GetFork()):
		return r.exists()
	}
	r.Generation, r.Fence = max(r.Generation, terms.GetMinGeneration()), max(r.Fence, terms.GetMinFence())
	r.ImportID, r.Importing, r.changed = terms.GetImportId(), &unfinishedImport{Fork: terms.GetFork()}, true
	r.ErasedPosition, r.ValueBytes, r.Files = r.LastPosition, 0, files{Bytes: terms.GetFileBytes()}
	r.row.Owner = indexedOwner(terms.GetOwner(), terms.GetSubAgent())
	return r.provision("", nil)
}

// eraseEarlierImport removes the values of an import that has been taken over, since a journal's expiry there would hit the new steps.
func (h *handler) eraseEarlierImport(ctx context.Context, r *record) (err error) {
	for more := r.Importing != nil && !r.Importing.Described && r.ErasedPosition > 0; more && err == nil; {
		more, err = h.store.EraseValues(ctx, r.row.Key, r.ErasedPosition)
	}
	return err
}

// importChunk stores what is new in a chunk, and lifts the mark in the same save if nothing more is to come.
func (h *handler) importChunk(r *record, change *recordsv1.Change) error {
	chunk := change.GetImport()
	switch {
	case r.ImportID != chunk.GetImportId():
		return r.importLost()
	case r.Importing == nil:
		return nil
	case !r.Importing.Described && chunk.GetRecord() == nil:
		return fault.InvalidField.Errorf("record is required in an import's first call")
	case !r.Importing.Described:
		if err := r.describe(chunk); err != nil {
			return err
		}
	}

	r.pending.Keep = r.MessageCount
	for _, entry := range chunk.GetEntries() {
		switch seq := entry.GetSeq(); {
		case seq > r.Importing.MessageCount:
			return fault.InvalidField.Errorf("entry %d is past the %d messages that the record counts", seq, r.Importing.MessageCount)
		case seq-1 > r.MessageCount:
			return fault.SeqGap.Errorf("entry %d has come before entry %d", seq, r.MessageCount+1)
		case seq > r.MessageCount:
			r.appendMessage(entry.GetMessage(), entry.GetTurnId(), r.timeOrNow(entry.GetCreatedAt()))
		}
	}
	if r.Importing.Fork {
		r.Importing.ValueCount = max(r.Importing.ValueCount, chunk.GetValuesBefore()+int32(len(chunk.GetValues())))
	}
	if err := cmp.Or(h.importValues(r, chunk), h.checkTranscriptSize(r.TranscriptBytes), h.checkValueBytes(r.ValueBytes)); err != nil {
		return err
	}
	r.changed = true
	if r.MessageCount < r.Importing.MessageCount || r.Importing.StoredValues < r.Importing.ValueCount || change.GetTurnsMissing() || change.GetMorePages() {
		return nil
	}
	return r.completeImport()
}

func (r *record) completeImport() error {
	done := r.Importing
	r.keptUpdatedAt, r.Importing, r.row.ActiveAt = done.UpdatedAt, nil, earliestActiveAt
	r.touch(cmp.Or(done.ActiveAt, r.exactNow))
	return done.Contents.End()
}

// earliestActiveAt keeps an imported time within what every store can order.
var earliestActiveAt = time.Unix(1, 0).UTC()

func (h *handler) importValues(r *record, chunk *sessionv1.ImportRecordRequest) error {
	for i, value := range chunk.GetValues() {
		switch before := chunk.GetValuesBefore() + int32(i); {
		case before >= r.Importing.ValueCount:
			return fault.InvalidField.Errorf("values[%d] is past the valueCount, %d", i, r.Importing.ValueCount)
		case before > r.Importing.StoredValues:
			return fault.SeqGap.Errorf("valuesBefore is %d, but only %d values have come", before, r.Importing.StoredValues)
		case before == r.Importing.StoredValues:
			if err := r.Importing.Contents.Add(value); err != nil {
				return err
			}
			if err := h.importValue(r, value); err != nil {
				return err
			}
			r.Importing.StoredValues++
		}
	}
	return nil
}

func (h *handler) importValue(r *record, value *sessionv1.ExportedValue) error {
	switch kind := value.GetKind().(type) {
	case *sessionv1.ExportedValue_Step:
		step := proto.CloneOf(kind.Step.GetStep())
		step.Name, step.State, step.MayRunAgain = "", sessionv1.StepState_STEP_STATE_UNSPECIFIED, false
		if kind.Step.GetChainId() == r.Journal.ChainID {
			r.Journal.count(step, true)
		}
		body, err := proto.Marshal(&recordsv1.StoredStep{Step: step, Retry: kind.Step.GetRetry()})
		r.putValue(journalGroup(kind.Step.GetChainId()), kind.Step.GetStep().GetName(), nil, body)
		return err
	case *sessionv1.ExportedValue_JournalExpiry:
		r.expireGroup(journalGroup(kind.JournalExpiry.GetChainId()), kind.JournalExpiry.GetExpiresAt().AsTime())
	case *sessionv1.ExportedValue_Grant:
		return r.putGrant(nil, &recordsv1.StoredGrant{Grant: kind.Grant})
	case *sessionv1.ExportedValue_TaskUsage:
		body, err := proto.Marshal(kind.TaskUsage.GetUsage())
		r.putValue(taskUsageGroup, kind.TaskUsage.GetTask(), nil, body)
		return err
	case *sessionv1.ExportedValue_BaseState:
		r.saveText(&r.Base.SavedState, true, baseState, kind.BaseState)
	case *sessionv1.ExportedValue_BaseSystemPrompt:
		r.saveText(&r.Base.SavedSystemPrompt, true, baseSystemPrompt, kind.BaseSystemPrompt)
	case *sessionv1.ExportedValue_Summary:
		return r.putSummaryEntry(kind.Summary)
	case *sessionv1.ExportedValue_Value:
		r.addUserValue(kind.Value.GetKey(), kind.Value.GetValue())
	case *sessionv1.ExportedValue_File:
		return h.importFile(r, kind.File)
	case *sessionv1.ExportedValue_FileContent:
		r.importFileContent(kind.FileContent)
	}
	return nil
}

// describe replaces all that an interrupted import may have left.
func (r *record) describe(first *sessionv1.ImportRecordRequest) error {
	from, turn, lost, chains := first.GetRecord(), first.GetLastTurn(), first.GetLostTurn(), first.GetChains()
	r.Importing = &unfinishedImport{
		Described: true, Fork: r.Importing.Fork, MessageCount: modelproto.CountAll(from), ValueCount: first.GetValueCount(),
		UpdatedAt: r.timeOrNow(from.GetUpdatedAt()), Contents: check.ContentsOf(from),
	}
	if at := cmp.Or(from.GetActiveAt(), from.GetUpdatedAt()); at != nil {
		r.Importing.ActiveAt = at.AsTime()
	}
	r.row.Owner, r.Title, r.Files.Bytes = indexedOwner(from.GetOwner(), from.GetParent() != nil), from.GetTitle(), from.GetFileBytes()
	if r.Summary = (summary{}); from.GetSummaryCount() > 0 {
		// Its messages are the first values to come.
		r.Summary = summary{Count: from.GetSummaryCount(), Compacted: from.GetCompactedCount(), AfterPosition: r.LastPosition}
	}
	r.Parent, r.Journal = parentOf(from.GetParent()), journal{ChainID: chains.GetJournalChainId()}
	r.Base, r.OverwrittenTurnID = base{FirstTurnID: chains.GetBaseTurnId(), MessageCount: chains.GetBaseMessageCount()}, chains.GetOverwrittenTurnId()
	r.pending.Drop, r.MessageCount, r.TranscriptBytes = r.MessageCount, 0, 0
	r.RewrittenAfterTurnID = from.GetRewrittenAfterTurnId()

	// A version never repeats for an id, so that of a deleted session is a floor.
	r.Version, r.CreatedAt = max(r.Version, from.GetVersion()), r.timeOrNow(from.GetCreatedAt())
	r.row.Agent, r.labels, r.row.CompactionFailures = from.GetAgent(), from.GetLabels(), from.GetCompactionFailureCount()
	r.changeTexts(&recordsv1.Change{SystemPrompt: new(from.GetSystemPrompt()), State: new(from.GetState())})

	if turn.GetState() == sessionv1.TurnState_TURN_STATE_HOLDER_LOST {
		turn, lost = nil, turn // ReadTranscript gives a lost turn in place of the last commit.
	}
	// They have no fence, since no claim here has run them.
	r.LastTurn, r.LostTurn = lastTurn{}, lostTurn{}
	if lost != nil {
		r.LostTurn = lostTurn{
			ID: lost.GetTurnId(), State: lost.GetState(), EndedAt: r.timeOrNow(lost.GetEndedAt()),
			ErrorReason: lost.GetError().GetReason(), ErrorMessage: lost.GetError().GetMessage(),
		}
	}
	if turn != nil {
		r.LastTurn = lastTurn{ID: turn.GetTurnId(), State: turn.GetState(), CommittedAt: r.timeOrNow(turn.GetEndedAt())}
	}
	return errors.Join(
		r.setResult(&recordsv1.CommittedTurn{Answer: turn.GetAnswer(), Error: turn.GetError()}),
		r.setTotals(modelproto.Totals(from.GetTotals())),
		r.setBudget(modelproto.Budget(from.GetBudgetOverride())),
	)
}

func (r *record) timeOrNow(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return r.now
	}
	return t.AsTime()
}

func (r *record) exists() error { return fault.SessionExists.Errorf("session %q exists", r.id()) }

func (r *record) importing() error {
	return fault.Importing.Errorf("the import of session %q is not complete: wait for it, run it again, or delete the session", r.id())
}

func (r *record) importLost() error {
	return fault.ImportLost.Errorf("session %q has been deleted, or taken over by another import, since this import began", r.id())
}
