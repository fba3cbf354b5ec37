package records

import (
	"cmp"
	"context"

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
		if rest.GetFromSeq() < 1 || rest.GetToSeq() < rest.GetFromSeq() {
			return nil, errForeignRange()
		}
		return h.readPage(ctx, key, rest, limit)
	}
	for {
		r, err := h.open(ctx, key, store.Detail(req.GetWithHead()))
		if err != nil {
			return nil, err
		}
		if !r.live {
			return nil, r.notFound()
		}
		if r.Importing != nil {
			return nil, r.importing()
		}
		span := &recordsv1.TranscriptRange{FromSeq: max(req.GetFromSeq(), 1), ToSeq: r.MessageCount, Version: r.Version, Rewrites: r.Rewrites}
		if req.GetLast() > 0 {
			span.FromSeq = max(span.GetFromSeq(), r.MessageCount-req.GetLast()+1)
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

func (h *handler) readPage(ctx context.Context, key string, span *recordsv1.TranscriptRange, limit int32) (*recordsv1.ReadMessagesResponse, error) {
	from, to := span.GetFromSeq(), span.GetToSeq()
	messages, err := h.store.Messages(ctx, key, from, from+min(to-from, limit-1), service.PageBytes)
	if err != nil {
		return nil, err
	}
	// Checking after the read, not before, catches a rewrite or an erase that raced with it.
	r, err := h.open(ctx, key, store.Brief)
	switch {
	case err != nil:
		return nil, err
	case !r.row.Stored:
		return nil, r.notFound()
	case r.Rewrites != span.GetRewrites():
		return nil, fault.VersionMismatch.Errorf("the transcript has been rewritten or deleted since the first page: read it again")
	case to > r.MessageCount:
		return nil, errForeignRange()
	case len(messages) == 0:
		return nil, r.missingMessage(from)
	}

	page := &recordsv1.ReadMessagesResponse{Version: span.GetVersion(), Entries: make([]*sessionv1.TranscriptEntry, len(messages))}
	// Two allocations serve the whole page.
	entries, times := make([]sessionv1.TranscriptEntry, len(messages)), make([]timestamppb.Timestamp, len(messages))
	for i, m := range messages {
		if want := from + int32(i); m.Seq != want {
			return nil, r.missingMessage(want)
		}
		times[i] = timestamppb.Timestamp{Seconds: m.CreatedAt.Unix(), Nanos: int32(m.CreatedAt.Nanosecond())}
		entries[i] = sessionv1.TranscriptEntry{Seq: m.Seq, TurnId: m.TurnID, CreatedAt: &times[i], Message: string(m.Body)}
		page.Entries[i] = &entries[i]
	}
	if last := messages[len(messages)-1].Seq; last < to {
		page.Rest = &recordsv1.TranscriptRange{FromSeq: last + 1, ToSeq: to, Version: span.GetVersion(), Rewrites: span.GetRewrites()}
	}
	return page, nil
}

// The range reaches the service in a caller's page token, so the error names that.
func errForeignRange() error {
	return fault.InvalidField.Errorf("pageToken does not come from a read of this transcript")
}
