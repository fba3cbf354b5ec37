// Package transcript tells from a record which messages each view of its transcript has.
package transcript

import (
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// CountAll returns how many messages VIEW_ALL has.
func CountAll(record *sessionv1.SessionRecord) int32 {
	return record.GetMessageCount() - record.GetSummaryCount() + record.GetCompactedCount()
}

// RangeOf returns the whole of a view, as it was when the record was read.
func RangeOf(head *recordsv1.Head, view sessionv1.View) *recordsv1.TranscriptRange {
	record := head.GetRecord()
	whole := &recordsv1.TranscriptRange{FromSeq: 1, ToSeq: record.GetMessageCount(), Version: record.GetVersion(), View: view}
	if view == sessionv1.View_VIEW_ALL {
		whole.ToSeq, whole.Rewrites = CountAll(record), head.GetAllRewrites()
	} else {
		whole.SummaryCount, whole.CompactedCount, whole.Rewrites = record.GetSummaryCount(), record.GetCompactedCount(), head.GetRewrites()
	}
	return whole
}
