package idempotency

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// A listing reads places from the index, then their sessions' heads, and then the entries that pass. Only the head
// has the agent and the owner, so a filter by either walks the index. A call stops once it has walked maxWalk places.
const (
	walkBatch = 1000
	maxWalk   = 5000
)

// A listed is a turn of a tenant's listing.
type listed struct {
	place store.Place
	// ledger has only its head.
	ledger *ledger
	stored *store.Entry
}

func (h *handler) ListTenant(ctx context.Context, req *idempotencyv1.ListTenantRequest) (*idempotencyv1.ListTenantResponse, error) {
	query, err := placeQuery(req)
	if err != nil || len(query.Lists) == 0 || query.From >= query.Before {
		return &idempotencyv1.ListTenantResponse{}, err
	}
	found, next, err := h.walk(ctx, req, query)
	if err != nil {
		return nil, err
	}
	found, cutAfter, err := h.readPage(ctx, found, !req.GetBrief())
	if err != nil {
		return nil, err
	}
	prefix := store.PlacePrefix(req.GetTenant())
	res := &idempotencyv1.ListTenantResponse{Next: strings.TrimPrefix(cmp.Or(cutAfter, next), prefix)}
	for _, each := range found {
		entry, err := decodeEntry(each.place.SessionKey, each.stored)
		if err != nil {
			return nil, err
		}
		turn := entry.GetTurn()
		turn.Agent, turn.Owner = each.ledger.head.GetAgent(), each.ledger.head.GetOwner()
		// The turn may have moved on since the index was read.
		waits := each.ledger.waiting() && each.ledger.head.GetChain().GetTurnId() == turn.GetTurnId() && (req.GetBrief() || hasOpenWait(entry))
		if cmp.Or(req.GetState(), turn.GetState()) == turn.GetState() && (waits || !req.GetWaiting()) {
			res.Turns = append(res.Turns, &idempotencyv1.ListedTurn{Turn: turn, Position: strings.TrimPrefix(each.place.String(), prefix)})
		}
	}
	return res, nil
}

// placeQuery puts the tenant before a position, so that none leads to another tenant's turns.
func placeQuery(req *idempotencyv1.ListTenantRequest) (store.PlaceQuery, error) {
	tenant, prefix := req.GetTenant(), store.PlacePrefix(req.GetTenant())
	query := store.PlaceQuery{
		Lists: listsOf(req.GetState(), req.GetWaiting()), Limit: max(int(req.GetLimit()), 1),
		From: prefix, Before: prefix + ":", // The colon is the character after the digits.
	}
	if req.GetSince() != nil {
		query.From = store.FirstPlaceAt(tenant, req.GetSince().AsTime())
	}
	if req.GetUntil() != nil {
		query.Before = store.FirstPlaceAt(tenant, req.GetUntil().AsTime())
	}
	if after := prefix + req.GetAfter(); after != prefix {
		if _, err := store.ParsePlace(after); err != nil {
			return query, fault.InvalidField.Errorf("pageToken is not one that ListTurns returned for this tenant")
		}
		query.Before = min(query.Before, after)
	}
	return query, cmp.Or(check.Time("since", req.GetSince()), check.Time("until", req.GetUntil()))
}

func listsOf(state sessionv1.TurnState, waiting bool) (lists []int32) {
	wanted := func(s sessionv1.TurnState) bool { return cmp.Or(state, s) == s }
	if wanted(sessionv1.TurnState_TURN_STATE_SUSPENDED) {
		lists = append(lists, store.Waiting)
	}
	for number := range sessionv1.TurnState_name {
		if !waiting && number != store.Waiting && wanted(sessionv1.TurnState(number)) {
			lists = append(lists, number)
		}
	}
	return lists
}

// walk returns up to query.Limit turns whose heads pass, and the last place that it has looked at, unless none follows.
func (h *handler) walk(ctx context.Context, req *idempotencyv1.ListTenantRequest, query store.PlaceQuery) (found []listed, next string, _ error) {
	limit := query.Limit
	for walked := 0; walked < maxWalk; query.Limit *= 8 {
		query.Limit = min(query.Limit, walkBatch)
		texts, more, err := h.store.Places(ctx, query)
		if err != nil {
			return nil, "", err
		}
		batch, err := h.withHeads(ctx, texts)
		if err != nil {
			return nil, "", err
		}
		for i, each := range batch {
			if each.passes(req) {
				found = append(found, each)
			}
			if query.Before = texts[i]; len(found) == limit && (more || i < len(batch)-1) {
				return found, query.Before, nil
			}
		}
		if walked += len(batch); !more {
			return found, "", nil
		}
	}
	return found, query.Before, nil
}

func (l listed) passes(req *idempotencyv1.ListTenantRequest) bool {
	if l.ledger == nil {
		return false
	}
	agent, owner := l.ledger.head.GetAgent(), l.ledger.head.GetOwner()
	return cmp.Or(req.GetAgent(), agent) == agent && cmp.Or(req.GetOwner(), owner) == owner
}

func (h *handler) withHeads(ctx context.Context, places []string) (_ []listed, err error) {
	batch, sessionKeys := make([]listed, len(places)), make([]string, len(places))
	for i, text := range places {
		if batch[i].place, err = store.ParsePlace(text); err != nil {
			return nil, err
		}
		sessionKeys[i] = batch[i].place.SessionKey
	}
	slices.Sort(sessionKeys)
	ledgers, err := h.readHeads(ctx, slices.Compact(sessionKeys))
	for i := range batch {
		batch[i].ledger = ledgers[batch[i].place.SessionKey]
	}
	return batch, err
}

// readPage is page for a tenant's turns. If it cuts any off, it returns the place of the last that it keeps.
func (h *handler) readPage(ctx context.Context, found []listed, texts bool) (page []listed, cutAfter string, _ error) {
	s, count := span{store.Query{Limit: len(found), Texts: texts}, math.MaxInt64, service.PageBytes}, len(found)
	cut := func(all []listed) []listed {
		entries := make([]*store.Entry, len(all))
		for i, each := range all {
			entries[i] = each.stored
		}
		if entries, more := s.cut(entries); more {
			all, cutAfter = all[:len(entries)], all[len(entries)-1].place.String()
		}
		return all
	}
	if texts {
		count = firstMeasure
	}
	for ; len(found) > 0 && cutAfter == ""; count *= 8 {
		count = min(count, len(found))
		measured, err := h.withEntries(ctx, found[:count], false)
		if err != nil {
			return nil, "", err
		}
		found, page = found[count:], cut(append(page, measured...))
	}
	if !texts || len(page) == 0 {
		return page, cutAfter, nil
	}
	page, err := h.withEntries(ctx, page, true)
	page = cut(page) // Turns may have ended, and grown, between the two reads.
	return page, cutAfter, err
}

// withEntries leaves out the turns that have been erased. A session's id is used again only after that,
// so a turn that is still there is shown with its own head.
func (h *handler) withEntries(ctx context.Context, found []listed, texts bool) (kept []listed, _ error) {
	places := make([]store.Place, len(found))
	for i, each := range found {
		places[i] = each.place
	}
	entries, err := h.store.EntriesAt(ctx, places, texts)
	if err != nil {
		return nil, err
	}
	for i, each := range found {
		if each.stored = entries[i]; each.stored != nil {
			kept = append(kept, each)
		}
	}
	return kept, nil
}
