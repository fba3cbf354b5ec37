package protocol

import (
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

// RangeOf returns the whole of a view, as it was when the record was read.
func RangeOf(head *recordsv1.Head, view sessionv1.View) *recordsv1.TranscriptRange {
	record := head.GetRecord()
	whole := &recordsv1.TranscriptRange{FromSeq: 1, ToSeq: record.GetMessageCount(), Version: record.GetVersion(), View: view}
	if view == sessionv1.View_VIEW_ALL {
		whole.ToSeq, whole.Rewrites = modelproto.CountAll(record), head.GetAllRewrites()
	} else {
		whole.SummaryCount, whole.CompactedCount, whole.Rewrites = record.GetSummaryCount(), record.GetCompactedCount(), head.GetRewrites()
	}
	return whole
}
