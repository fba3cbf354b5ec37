package check

import (
	"cmp"
	"fmt"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/fault"
	"aimon.example/sessiond.git/internal/limits"
)

// maxVersion leaves room to count on, and is exact in JavaScript.
const maxVersion = 1 << 52

// Import checks one call of an import.
func Import(req *sessionv1.ImportRecordRequest) error {
	err := cmp.Or(ID("sessionId", req.GetSessionId()), ID("importId", req.GetImportId()), Count("transcriptBytes", req.GetTranscriptBytes()))
	if record := req.GetRecord(); record != nil {
		err = cmp.Or(err,
			That(record.GetSessionId() == req.GetSessionId(), "record.sessionId is not sessionId"),
			ImportedRecord(record, req.GetLastTurn()))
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
	return nil
}

// ImportedRecord checks a record and its last turn, which it need not have.
func ImportedRecord(record *sessionv1.SessionRecord, lastTurn *sessionv1.Turn) error {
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
		That(lastTurn.GetTurnId() == record.GetLastTurnId() && lastTurn.GetState() == record.GetLastTurnState(),
			"lastTurn must have the record's lastTurnId and lastTurnState"),
	)
	if err != nil || lastTurn == nil {
		return err
	}
	return cmp.Or(
		ID("lastTurn.turnId", lastTurn.GetTurnId()),
		Outcome(lastTurn.GetState()),
		Text("lastTurn.answer", lastTurn.GetAnswer()),
		TurnError(lastTurn.GetError()),
		Time("lastTurn.endedAt", lastTurn.GetEndedAt()),
	)
}

// ImportedEntry checks the entry that must stand at position seq.
func ImportedEntry(field string, entry *sessionv1.TranscriptEntry, seq int32) error {
	return cmp.Or(
		That(entry.GetSeq() == seq, "%s.seq is %d where %d must come", field, entry.GetSeq(), seq),
		OptionalID(field+".turnId", entry.GetTurnId()),
		Time(field+".createdAt", entry.GetCreatedAt()),
		Text(field+".message", entry.GetMessage()),
		message(field+".message", entry.GetMessage()),
	)
}
