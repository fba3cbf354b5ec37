package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/turnid"
)

// maxVersion leaves room to count on, and is exact in JavaScript.
const maxVersion = 1 << 52

// Import checks one call of an import.
func Import(req *sessionv1.ImportRecordRequest) error {
	err := cmp.Or(
		ID("sessionId", req.GetSessionId()),
		ID("importId", req.GetImportId()),
		Count("transcriptBytes", req.GetTranscriptBytes()),
		Count("valueBytes", req.GetValueBytes()),
		Count("fileCount", req.GetFileCount()),
		That(req.GetTurnsBefore() >= 0 && req.GetTurnsBefore() <= math.MaxInt32-limits.TurnsPerImport, "turnsBefore is out of range"),
		That(req.GetValuesBefore() >= 0 && req.GetValuesBefore() <= math.MaxInt32-limits.PageSize, "valuesBefore is out of range"),
	)
	if record := req.GetRecord(); record != nil {
		err = cmp.Or(err,
			That(record.GetSessionId() == req.GetSessionId(), "record.sessionId is not sessionId"),
			ImportedRecord(req))
	}
	if err != nil {
		return err
	}
	entries := req.GetEntries()
	if len(entries) > limits.ItemsPerRequest {
		return fault.TooLarge.Errorf("entries has %d items, over the limit of %d a request", len(entries), limits.ItemsPerRequest)
	}
	for i, entry := range entries {
		if err := ImportedEntry(fmt.Sprintf("entries[%d]", i), entry, max(entries[0].GetSeq(), 1)+int32(i)); err != nil {
			return err
		}
	}
	if count := len(req.GetValues()); count > limits.PageSize {
		return fault.TooLarge.Errorf("values has %d items, over the limit of %d a request", count, limits.PageSize)
	}
	for i, value := range req.GetValues() {
		if err := ImportedValue(fmt.Sprintf("values[%d]", i), value); err != nil {
			return err
		}
	}
	if count := len(req.GetTurns()); count > limits.TurnsPerImport {
		return fault.TooLarge.Errorf("turns has %d items, over the limit of %d a request", count, limits.TurnsPerImport)
	}
	for i, turn := range req.GetTurns() {
		if err := ImportedTurn(fmt.Sprintf("turns[%d].", i), turn); err != nil {
			return err
		}
	}
	return nil
}

// ImportedRecord checks the record in an import's first call, and the fields that go with it.
func ImportedRecord(req *sessionv1.ImportRecordRequest) error {
	record, field, last := req.GetRecord(), "lastTurn", req.GetLastTurn()
	if req.GetLostTurn() != nil {
		field, last = "lostTurn", req.GetLostTurn()
	}
	err := cmp.Or(
		ID("record.sessionId", record.GetSessionId()),
		OptionalID("record.agent", record.GetAgent()),
		Labels(record.GetLabels()),
		That(record.GetVersion() >= 0 && record.GetVersion() <= maxVersion, "record.version must be from 0 to %d", int64(maxVersion)),
		Text("record.systemPrompt", record.GetSystemPrompt()),
		Count("record.messageCount", record.GetMessageCount()),
		Text("record.state", record.GetState()),
		Count("record.totals.turnCount", record.GetTotals().GetTurnCount()),
		Counts("record.totals", record.GetTotals()),
		Budget(record.GetBudgetOverride()),
		Count("record.compactionFailureCount", record.GetCompactionFailureCount()),
		Time("record.createdAt", record.GetCreatedAt()),
		Time("record.updatedAt", record.GetUpdatedAt()),
		That(last.GetTurnId() == record.GetLastTurnId() && last.GetState() == record.GetLastTurnState(),
			"%s must have the record's lastTurnId and lastTurnState", field),
		OptionalID("record.rewrittenAfterTurnId", record.GetRewrittenAfterTurnId()),
		OptionalID("resumedTurnId", req.GetResumedTurnId()),
		Count("turnCount", req.GetTurnCount()),
		Count("valueCount", req.GetValueCount()),
		importedConversation(record, req.GetValueCount()),
		importedParent(record),
		importedChains(req.GetChains(), record),
		That(req.GetTurnCount() == 0 || record.GetAgent() != "", "record.agent is required, since the session has turns"),
	)
	if req.GetLostTurn() != nil || last.GetState() == sessionv1.TurnState_TURN_STATE_HOLDER_LOST {
		err = cmp.Or(err, lostTurn(field, last))
	}
	if committed := req.GetLastTurn(); committed != nil && (committed != last || last.GetState() != sessionv1.TurnState_TURN_STATE_HOLDER_LOST) {
		err = cmp.Or(err, Outcome(committed.GetState()), result("lastTurn", committed))
	}
	return err
}

func result(field string, turn *sessionv1.Turn) error {
	return cmp.Or(
		ID(field+".turnId", turn.GetTurnId()),
		Text(field+".answer", turn.GetAnswer()),
		TurnError(turn.GetError()),
		Time(field+".endedAt", turn.GetEndedAt()),
	)
}

// lostTurn allows only a short error, as sessiond writes it, since it is read with every look at the record.
func lostTurn(field string, turn *sessionv1.Turn) error {
	return cmp.Or(
		result(field, turn),
		That(slices.Contains([]sessionv1.TurnState{
			sessionv1.TurnState_TURN_STATE_HOLDER_LOST, sessionv1.TurnState_TURN_STATE_INTERRUPTED, sessionv1.TurnState_TURN_STATE_FAILED,
		}, turn.GetState()), "%s.state must be HOLDER_LOST, INTERRUPTED or FAILED", field),
		OptionalID(field+".error.message", turn.GetError().GetMessage()),
	)
}

// ImportedTurn checks a turn by itself. Its fields are named with the prefix.
func ImportedTurn(prefix string, exported *sessionv1.ExportedTurn) error {
	field, turn := prefix+"turn", exported.GetTurn()
	queued := turn.GetState() == sessionv1.TurnState_TURN_STATE_QUEUED
	return cmp.Or(
		result(field, turn),
		That(turnid.Number(turn.GetTurnId()) > 0, "%s.turnId is not an id that sessiond has made", field),
		importedKey(prefix, exported),
		Enum(field+".state", turn.GetState()),
		That(queued || turn.GetState() > sessionv1.TurnState_TURN_STATE_RUNNING, "%s.state must be QUEUED or a final state", field),
		That(queued == (turn.GetEndedAt() == nil), "%s.endedAt must be set if, and only if, the state is final", field),
		Text(field+".input", turn.GetInput()),
		OptionalID(field+".resumes", turn.GetResumes()),
		That(turn.GetCreatedAt() != nil, "%s.createdAt is required", field),
		Time(field+".createdAt", turn.GetCreatedAt()),
		Time(field+".startedAt", turn.GetStartedAt()),
		Enum(field+".priority", turn.GetPriority()),
		That(turn.GetPriority() != sessionv1.Priority_PRIORITY_UNSPECIFIED, "%s.priority is required", field),
		That(turn.GetMaxAttempts() >= 1 && turn.GetMaxAttempts() <= limits.Attempts, "%s.maxAttempts must be from 1 to %d", field, limits.Attempts),
		Count(field+".attempt", turn.GetAttempt()),
		That(exported.GetHandBacks() >= 0 && exported.GetHandBacks() <= turn.GetAttempt(), "%shandBacks must be from 0 to the turn's attempt", prefix),
		That(!queued || turn.GetAttempt()-exported.GetHandBacks() < turn.GetMaxAttempts(), "%s is queued, and has no attempt left", field),
		OptionalID(field+".traceparent", turn.GetTraceparent()),
		Labels(turn.GetLabels()),
		That(turn.GetAgent() == "" && turn.GetOwner() == "", "%s must have no agent or owner, which are the record's", field),
		chainFields(prefix, exported),
		importedWaits(field+".waits", turn),
	)
}

func importedKey(prefix string, exported *sessionv1.ExportedTurn) error {
	if turn := exported.GetTurn(); turn.GetExpired() {
		return That(exported.GetIdempotencyKey() == "" && turn.GetEndedAt() != nil, "%sturn has expired, so it must have ended and have no idempotencyKey", prefix)
	}
	return ID(prefix+"idempotencyKey", exported.GetIdempotencyKey())
}

// ImportedEntry checks the entry that must stand at position seq.
func ImportedEntry(field string, entry *sessionv1.TranscriptEntry, seq int32) error {
	return cmp.Or(
		That(entry.GetSeq() == seq, "%s.seq is %d where %d must come", field, entry.GetSeq(), seq),
		OptionalID(field+".turnId", entry.GetTurnId()),
		Time(field+".createdAt", entry.GetCreatedAt()),
		sized(field+".message", entry.GetMessage(), limits.MessageBytes),
		message(field+".message", entry.GetMessage()),
	)
}
