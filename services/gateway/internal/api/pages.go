package api

import (
	"cmp"
	"context"

	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
)

// A listing is an ordered list, of which a token may reach only a part.
type listing[T any, Position comparable] struct {
	// read returns the items after a position, and the one to go on from, which is zero at the end.
	read func(after Position, limit int32) (items []T, next Position, err error)
	// reachable leaves out the items that the caller may not see.
	reachable  func(items []T) ([]T, error)
	positionOf func(T) Position
}

// page returns the caller's next items, and the position for its page token. The caller can decode
// that token, so for a token with agents the page must end on an item that it reaches.
func (l listing[T, Position]) page(ctx context.Context, after Position, limit int32) (items []T, next Position, err error) {
	if len(admit.CallOf(ctx).Agents) == 0 {
		return l.read(after, limit)
	}
	var end Position
	for size := limit; ctx.Err() == nil; size = min(2*size, limits.PageSize) {
		if items, after, err = l.read(after, size); err == nil {
			items, err = l.reachable(items)
		}
		if err != nil || (after == end && len(items) <= int(limit)) {
			return items, end, err
		}
		if items = items[:min(len(items), int(limit))]; len(items) > 0 {
			return items, l.positionOf(items[len(items)-1]), nil
		}
	}
	return nil, end, ctx.Err()
}

// agentToList lets the store skip the other agents, for a token that has only one.
func agentToList(caller *admit.Call, asked string) string {
	if len(caller.Agents) == 1 {
		return caller.Agents[0]
	}
	return asked
}

func pageSize(asked, fallback int32) int32 { return min(cmp.Or(asked, fallback), limits.PageSize) }
