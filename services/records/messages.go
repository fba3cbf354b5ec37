package records

import (
	"cmp"
	"context"
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/records/internal/store"
)

const (
	defaultMessagesPerPage = 1000
	maxMessagesPerPage     = 10_000
)

func (h *handler) ReadMessages(ctx context.Context, req *recordsv1.ReadMessagesRequest) (*recordsv1.ReadMessagesResponse, error) {
	err := cmp.Or(check.Count("last", req.GetLast()), check.Count("fromSeq", req.GetFromSeq()), check.Count("limit", req.GetLimit()))
	if err != nil {
		return nil, err
	}
	key, limit := req.GetSessionKey(), min(cmp.Or(req.GetLimit(), defaultMessagesPerPage), maxMessagesPerPage)
	if rest := req.GetRest(); rest != nil {
		if rest.GetFromSeq() < 1 || rest.GetToSeq() < rest.GetFromSeq() || rest.GetSummaryCount() < 0 ||
			rest.GetCompactedCount() < 0 || int64(rest.GetToSeq())+int64(rest.GetCompactedCount()) > math.MaxInt32 {
			return nil, errForeignRange()
		}
		return h.readPage(ctx, key, rest, limit)
	}
	for {
		r, err := h.open(ctx, key, store.Detail(req.GetWithHead()))
		if err != nil {
			return nil, err
		}
		if err := r.checkServed(nil); err != nil {
			return nil, err
		}
		span := r.whole(req.GetView())
		if span.FromSeq = max(req.GetFromSeq(), 1); req.GetLast() > 0 {
			span.FromSeq = max(span.GetFromSeq(), span.GetToSeq()-req.GetLast()+1)
		}
		page := &recordsv1.ReadMessagesResponse{Version: r.Version}
		if span.GetFromSeq() <= span.GetToSeq() {
			page, err = h.readPage(ctx, key, span, limit)
		}
		if err == nil && req.GetWithHead() {
			page.Head = r.head()
		}
		// The reader has seen nothing yet, so after a rewrite it can start again.
		if !fault.VersionMismatch.Is(err) {
			return page, err
		}
	}
}

// whole returns the range of all the messages that a view has now.
func (r *record) whole(view sessionv1.View) *recordsv1.TranscriptRange {
	if view == sessionv1.View_VIEW_ALL {
		return &recordsv1.TranscriptRange{FromSeq: 1, ToSeq: r.MessageCount, Version: r.Version, Rewrites: r.Rewrites, View: view}
	}
	return &recordsv1.TranscriptRange{
		FromSeq: 1, ToSeq: r.contextCount(), Version: r.Version, Rewrites: r.contextRewrites(), SummaryCount: r.Summary.Count, CompactedCount: r.Summary.Compacted,
	}
}

func (h *handler) readPage(ctx context.Context, key string, span *recordsv1.TranscriptRange, limit int32) (*recordsv1.ReadMessagesResponse, error) {
	from, to := span.GetFromSeq(), span.GetToSeq()
	entries, err := h.readEntries(ctx, key, span, from+min(to-from, limit-1))
	if err != nil {
		return nil, err
	}
	// Checking after the read, not before, catches a rewrite or an erase that raced with it.
	r, err := h.open(ctx, key, store.Brief)
	if err != nil {
		return nil, err
	}
	switch whole := r.whole(span.GetView()); {
	case !r.row.Stored:
		return nil, r.notFound()
	case whole.GetRewrites() != span.GetRewrites():
		return nil, fault.VersionMismatch.Errorf("the transcript has been rewritten, compacted or deleted since the first page: read it again")
	case to > whole.GetToSeq() || whole.GetSummaryCount() != span.GetSummaryCount() || whole.GetCompactedCount() != span.GetCompactedCount():
		return nil, errForeignRange()
	case len(entries) == 0:
		return nil, r.missingMessage(from)
	}
	for i, entry := range entries {
		if want := from + int32(i); entry.GetSeq() != want {
			return nil, r.missingMessage(want)
		}
	}
	page := &recordsv1.ReadMessagesResponse{Version: span.GetVersion(), Entries: entries}
	if last := entries[len(entries)-1].GetSeq(); last < to {
		page.Rest = proto.CloneOf(span)
		page.Rest.FromSeq = last + 1
	}
	return page, nil
}

// readEntries returns a range's messages up to a seq, as far as they fit in a page.
func (h *handler) readEntries(ctx context.Context, key string, span *recordsv1.TranscriptRange, to int32) (page []*sessionv1.TranscriptEntry, _ error) {
	from, room := span.GetFromSeq(), int64(service.PageBytes)
	if from <= span.GetSummaryCount() {
		r, err := h.open(ctx, key, store.Brief)
		if err == nil {
			page, err = h.readSummary(ctx, r, from, min(to, span.GetSummaryCount()))
		}
		for _, entry := range page {
			from, room = from+1, room-int64(len(entry.GetMessage()))
		}
		if err != nil || from <= span.GetSummaryCount() || from > to || room <= 0 {
			return page, err
		}
	}
	shift := span.GetCompactedCount() - span.GetSummaryCount()
	messages, err := h.store.Messages(ctx, key, from+shift, to+shift, room)
	// A few allocations serve the whole page.
	entries, times := make([]sessionv1.TranscriptEntry, len(messages)), make([]timestamppb.Timestamp, len(messages))
	page = slices.Grow(page, len(messages))
	for i, m := range messages {
		times[i] = timestamppb.Timestamp{Seconds: m.CreatedAt.Unix(), Nanos: int32(m.CreatedAt.Nanosecond())}
		entries[i] = sessionv1.TranscriptEntry{
			Seq: m.Seq - shift, Id: messageID("m", m.Seq, m.CreatedAt, m.Body), TurnId: m.TurnID, CreatedAt: &times[i], Message: string(m.Body),
		}
		page = append(page, &entries[i])
	}
	return page, err
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// messageID needs nothing stored, so every copy of a message has the same one. The checksum tells it from others that have had its seq.
func messageID(prefix string, seq int32, createdAt time.Time, body []byte) string {
	id := strconv.AppendInt(append(make([]byte, 0, 32), prefix...), int64(seq), 10)
	return string(strconv.AppendUint(append(id, '-'), uint64(crc32.Update(uint32(createdAt.UnixMilli()), castagnoli, body)), 36))
}

// The range reaches the service in a caller's page token, so the error names that.
func errForeignRange() error {
	return fault.InvalidField.Errorf("pageToken does not come from a read of this transcript")
}
