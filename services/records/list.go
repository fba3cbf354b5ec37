package records

import (
	"cmp"
	"context"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/services/records/internal/store"
)

func (h *handler) List(ctx context.Context, req *recordsv1.ListRequest) (*recordsv1.ListResponse, error) {
	if err := check.Count("limit", req.GetLimit()); err != nil {
		return nil, err
	}
	// This is laxer than the rule for ids, which another implementation's need not follow.
	if !utf8.ValidString(req.GetAfter()) || strings.Contains(req.GetAfter(), "\x00") {
		return nil, fault.InvalidField.Errorf("pageToken does not come from a list of records")
	}
	labels, err := encodeLabels(req.GetLabels())
	if err != nil {
		return nil, err
	}
	limit := int(min(cmp.Or(req.GetLimit(), limits.DefaultPageSize), limits.PageSize))
	rows, err := h.store.List(ctx, store.Filter{
		Tenant: req.GetTenant(), Agent: req.GetAgent(), Labels: labels,
		AfterKey: keys.Scope(req.GetTenant(), req.GetAfter()), Limit: limit + 1,
	})
	if err != nil {
		return nil, err
	}

	page, pageBytes := new(recordsv1.ListResponse), 0
	for i, row := range rows {
		if i == limit || pageBytes >= service.PageBytes {
			page.Next = strings.TrimPrefix(rows[i-1].Key, keys.Scope(req.GetTenant(), ""))
			break
		}
		summary, err := h.summarize(ctx, row)
		if err != nil {
			return nil, err
		}
		if summary != nil {
			page.Records = append(page.Records, summary)
			pageBytes += proto.Size(summary)
		}
	}
	return page, nil
}

// summarize returns what can be read of a row, so that one unreadable record hides no
// other, or nil if it has just been erased or is half imported. It counts a foreign row's messages
// without adopting it: looking at a list must not convert a whole database.
func (h *handler) summarize(ctx context.Context, row store.Row) (_ *sessionv1.SessionRecord, err error) {
	found := store.Snapshot{Row: row}
	if row.Foreign() {
		if found, err = h.store.Load(ctx, row.Key, store.Brief); err != nil {
			return nil, err
		}
	}
	r, _ := decodeRecord(found)
	if r.Importing != nil {
		return nil, nil
	}
	if found.Foreign() {
		transcript, _ := codec.DecodeTranscript(found.Transcript)
		r.MessageCount = int32(len(transcript.Messages))
	}
	return r.head().GetRecord(), nil
}
