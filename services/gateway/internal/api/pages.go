package api

import (
	"cmp"
	"context"

	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
)

// A listing is a list in the order of its items' ids, of which a token may reach only a part.
type listing[T any] struct {
	// read returns the items after an id, and the id to go on from, which is empty at the end.
	read func(after string, limit int32) (items []T, next string, err error)
	// reachable leaves out the items that the caller may not see.
	reachable func(items []T) ([]T, error)
	idOf      func(T) string
}

// page returns the caller's next items, and the id for its page token. The caller can decode
// that token, so for a token with agents the page must end on an item that it reaches.
func (l listing[T]) page(ctx context.Context, after string, limit int32) (items []T, next string, err error) {
	if len(admit.CallOf(ctx).Agents) == 0 {
		return l.read(after, limit)
	}
	for size := limit; ctx.Err() == nil; size = min(2*size, limits.PageSize) {
		if items, after, err = l.read(after, size); err == nil {
			items, err = l.reachable(items)
		}
		if err != nil || (after == "" && len(items) <= int(limit)) {
			return items, "", err
		}
		if items = items[:min(len(items), int(limit))]; len(items) > 0 {
			return items, l.idOf(items[len(items)-1]), nil
		}
	}
	return nil, "", ctx.Err()
}

func pageSize(asked, fallback int32) int32 { return min(cmp.Or(asked, fallback), limits.PageSize) }
