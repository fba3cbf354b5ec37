package modelproto

import sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"

// CountAll returns how many messages VIEW_ALL has.
func CountAll(record *sessionv1.SessionRecord) int32 {
	return record.GetMessageCount() - record.GetSummaryCount() + record.GetCompactedCount()
}
