package records

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// walkLimit is how many rows one List may look at. No index joins an agent or a label with an owner or with recency.
const walkLimit = 2 * limits.PageSize

func (h *handler) List(ctx context.Context, req *recordsv1.ListRequest) (*recordsv1.ListResponse, error) {
	filter, err := filterOf(req)
	if err != nil {
		return nil, err
	}
	limit := int(min(cmp.Or(req.GetLimit(), limits.DefaultPageSize), limits.PageSize))
	page, pageBytes, walked := new(recordsv1.ListResponse), 0, 0
	for filter.Limit = limit + 1; ; filter.Limit = min(4*filter.Limit, walkLimit-walked+1) {
		rows, err := h.store.List(ctx, filter)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if len(page.GetRecords()) == limit || pageBytes >= service.PageBytes || walked == walkLimit {
				if page.Next = strings.TrimPrefix(filter.AfterKey, keys.Scope(req.GetTenant(), "")); filter.Recent {
					page.NextActiveAt = timestamppb.New(filter.AfterActiveAt)
				}
				return page, nil
			}
			walked, filter.AfterKey, filter.AfterActiveAt = walked+1, row.Key, row.ActiveAt
			summary, err := h.summarize(ctx, row, req)
			if err != nil {
				return nil, err
			}
			if summary != nil {
				page.Records = append(page.Records, summary)
				pageBytes += proto.Size(summary)
			}
		}
		if len(rows) < filter.Limit {
			return page, nil
		}
	}
}

// filterOf returns as much of a request as an index can serve.
func filterOf(req *recordsv1.ListRequest) (store.Filter, error) {
	f := store.Filter{
		Tenant: req.GetTenant(), Owner: indexedOwner(req.GetOwner(), req.GetSubAgents()), Recent: req.GetOrder() == sessionv1.Order_ORDER_RECENT,
		AfterKey: keys.Scope(req.GetTenant(), req.GetAfter()), AfterActiveAt: req.GetAfterActiveAt().AsTime(),
	}
	// This is laxer than the rule for ids, which another implementation's need not follow.
	validStart := utf8.ValidString(req.GetAfter()) && !strings.Contains(req.GetAfter(), "\x00")
	if f.Recent && req.GetAfter() == "" {
		f.AfterKey, f.AfterActiveAt = "", store.EndOfTime
	} else if f.Recent {
		validStart = validStart && req.GetAfterActiveAt().IsValid()
		f.AfterActiveAt = f.AfterActiveAt.Truncate(time.Microsecond)
	}
	err := cmp.Or(
		check.Count("limit", req.GetLimit()), check.OptionalID("owner", req.GetOwner()), check.Enum("order", req.GetOrder()),
		check.That(req.GetOwner() != "" || !req.GetSubAgents(), "subAgents needs an owner"),
		check.That(validStart, "pageToken does not come from a list of records"),
	)
	if err == nil && f.Owner == "" && !f.Recent {
		f.Agent = req.GetAgent()
		f.Labels, err = encodeLabels(req.GetLabels())
	}
	return f, err
}

func (r *record) matches(req *recordsv1.ListRequest) bool {
	for name, wanted := range req.GetLabels() {
		if value, ok := r.labels[name]; !ok || value != wanted {
			return false
		}
	}
	return (req.GetAgent() == "" || req.GetAgent() == r.row.Agent) && (r.Importing == nil || req.GetWithImporting())
}

// summarize returns what can be read of a row, so that one unreadable record hides no
// other, or nil if it has just been erased or is not asked for. It counts a foreign row's messages
// without adopting it: looking at a list must not convert a whole database.
func (h *handler) summarize(ctx context.Context, row store.Row, req *recordsv1.ListRequest) (*sessionv1.SessionRecord, error) {
	r, _ := decodeRecord(store.Snapshot{Row: row})
	if !r.matches(req) {
		return nil, nil
	}
	if row.Foreign() {
		found, err := h.store.Load(ctx, row.Key, store.Brief)
		if err != nil {
			return nil, err
		}
		if r, _ = decodeRecord(found); found.Foreign() {
			transcript, _ := codec.DecodeTranscript(found.Transcript)
			r.MessageCount = int32(len(transcript.Messages))
		} else if !r.matches(req) {
			return nil, nil
		}
	}
	return r.head().GetRecord(), nil
}
