package idempotency

import (
	"context"
	"slices"

	"aimon.example/sessiond.git/internal/service"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// page returns the first entries of a query whose seq is at most throughSeq, as many as fit in a reply.
// It reads their sizes before their texts, so that it never holds many large ones.
func (h *handler) page(ctx context.Context, sessionKey string, query store.Query, throughSeq int64) (entries []*store.Entry, more bool, err error) {
	limit, texts := max(query.Limit, 1), query.Texts
	read := func(count int, withTexts bool) {
		query.Limit, query.Texts = count, withTexts
		entries, err = h.store.List(ctx, sessionKey, query)
		entries = slices.DeleteFunc(entries, func(entry *store.Entry) bool { return err != nil || entry.Seq > throughSeq })
		// After the second read too, since turns may have ended, and grown, between the two.
		if fit := min(fitInPage(entries, texts), limit); fit < len(entries) {
			entries, more = entries[:fit], true
		}
	}
	if read(limit+1, false); texts && len(entries) > 0 {
		read(len(entries), true)
	}
	return entries, more, err
}

func fitInPage(entries []*store.Entry, texts bool) int {
	size := 0
	for i, entry := range entries {
		if size += len(entry.Detail); texts {
			size += entry.Size
		}
		if size >= service.PageBytes {
			return i + 1
		}
	}
	return len(entries)
}
