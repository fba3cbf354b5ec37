package records

import (
	"context"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/size"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// A compaction moves no message. The stored messages are VIEW_ALL, and the context is the summary and those that it does not stand for.

// Each value in this group is a TranscriptEntry of the summary, and is named by its seq.
const summaryGroup = "summary"

// summary is zero until the first compaction.
type summary struct {
	// It has Count messages, which stand for the first Compacted.
	Count     int32 `json:"count"`
	Compacted int32 `json:"compacted"`
	// Their values have the positions that follow this one.
	AfterPosition int64 `json:"afterPosition"`
}

// contextCount is what callers know as the message count.
func (r *record) contextCount() int32 { return r.Summary.Count + r.MessageCount - r.Summary.Compacted }

// contextRewrites rises whenever a seq of the context comes to name another message.
func (r *record) contextRewrites() int64 { return r.Rewrites + r.Summaries }

// storedThrough returns how many stored messages the first count of the context stand for.
func (r *record) storedThrough(count int32) int32 {
	if count == 0 {
		return 0
	}
	return r.Summary.Compacted + max(count-r.Summary.Count, 0)
}

// cutSummary keeps at most so many of the summary's messages.
func (r *record) cutSummary(keep int32) {
	if keep >= r.Summary.Count {
		return
	}
	for seq := keep + 1; seq <= r.Summary.Count; seq++ {
		r.removeValue(summaryGroup, strconv.Itoa(int(seq)))
	}
	r.Summaries++
	if r.Summary.Count = keep; keep == 0 {
		r.Summary = summary{}
	}
}

func (h *handler) compact(ctx context.Context, r *record, compaction *sessionv1.Compaction, turnID string) error {
	through := compaction.GetThroughSeq()
	if through < 1 || through > r.contextCount() {
		return fault.InvalidField.Errorf("throughSeq is %d, but must be from 1 to the %d messages that the context has", through, r.contextCount())
	}
	compacted := r.storedThrough(through)
	var entries []*sessionv1.TranscriptEntry
	for i, message := range compaction.GetMessages() {
		entries = append(entries, &sessionv1.TranscriptEntry{
			Id:     messageID("s"+strconv.Itoa(int(compacted))+".", int32(i+1), r.now, []byte(message)),
			TurnId: turnID, CreatedAt: timestamppb.New(r.now), Message: message,
		})
	}
	// What is not replaced of the earlier summary stays, after the new one.
	for from := through + 1; from <= r.Summary.Count; {
		kept, err := h.readSummary(ctx, r, from, r.Summary.Count)
		if err != nil {
			return err
		}
		if len(kept) == 0 {
			return h.explainMissing(ctx, r, from)
		}
		entries, from = append(entries, kept...), from+int32(len(kept))
	}
	return r.setSummary(entries, compacted)
}

func (r *record) setSummary(entries []*sessionv1.TranscriptEntry, compacted int32) error {
	bytes := 0
	for _, entry := range entries {
		bytes += len(entry.GetMessage())
	}
	if len(entries) > limits.SummaryMessages || bytes > limits.SummaryBytes {
		return fault.TooLarge.Errorf("the summary would have %d messages of %d bytes, over the limit of %d or %s",
			len(entries), bytes, limits.SummaryMessages, size.Bytes(limits.SummaryBytes))
	}
	r.cutSummary(0)
	r.Summaries++
	r.Summary = summary{Count: int32(len(entries)), Compacted: compacted, AfterPosition: r.LastPosition}
	for i, entry := range entries {
		entry.Seq = int32(i + 1)
		if err := r.putSummaryEntry(entry); err != nil {
			return err
		}
	}
	return nil
}

func (r *record) putSummaryEntry(entry *sessionv1.TranscriptEntry) error {
	body, err := proto.Marshal(entry)
	r.putValue(summaryGroup, strconv.Itoa(int(entry.GetSeq())), nil, body)
	return err
}

// readSummary returns a page of the summary's messages. It stops short at one that has been replaced since r was read.
func (h *handler) readSummary(ctx context.Context, r *record, from, to int32) (entries []*sessionv1.TranscriptEntry, _ error) {
	after := r.Summary.AfterPosition + int64(from) - 1
	values, _, err := h.store.Values(ctx, r.row.Key, store.ValueQuery{Group: summaryGroup, AfterPosition: after, Limit: int(to - from + 1), MaxBytes: service.PageBytes})
	for i, value := range values {
		if value.Position != after+int64(i)+1 {
			break
		}
		entry := new(sessionv1.TranscriptEntry)
		if err := proto.Unmarshal(value.Body, entry); err != nil {
			return nil, r.unreadable(err)
		}
		entries = append(entries, entry)
	}
	return entries, err
}
