package workers

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// An offer names no session and binds nobody: the worker that gets one calls ClaimNext. So a new
// session wakes one worker on each gateway, and a worker that is frozen only delays it until the next poll.

const (
	// PollInterval is how often to call Poll.
	PollInterval = 500 * time.Millisecond
	// A poll makes at most this many offers for an agent. Workers go on claiming until none is left.
	maxOffers   = 64
	pollsAtOnce = 16
)

// Offer asks so many of an agent's workers to claim a session.
func (p *Pool) Offer(agentKey string, count int32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.offer(agentKey, count, true)
}

// offer goes round the workers that have room. If none has, it may go round the full ones, which claim when they can.
func (p *Pool) offer(agentKey string, count int32, evenIfFull bool) {
	queue := p.takers[agentKey]
	for ; queue != nil && count > 0; count-- {
		next := queue.Front()
		for now := time.Now(); next != nil && now.Before(next.Value.(*Attachment).fullUntil); {
			next = next.Next()
		}
		if next == nil && !evenIfFull {
			return
		}
		a := cmp.Or(next, queue.Front()).Value.(*Attachment)
		queue.MoveToBack(a.place)
		a.news.Offers = min(a.news.Offers+1, maxOffers)
		a.wake()
	}
}

func (a *Attachment) stopTaking() {
	if queue := a.pool.takers[a.agentKey]; a.place != nil {
		if queue.Remove(a.place); queue.Len() == 0 {
			delete(a.pool.takers, a.agentKey)
		}
		a.place = nil
	}
}

// Poll offers the sessions that are still waiting. It costs one count for each agent, however many workers that has.
func (p *Pool) Poll(ctx context.Context, countWaiting func(ctx context.Context, agentKey string, limit int32) (int32, error)) error {
	p.mu.Lock()
	agentKeys := slices.Collect(maps.Keys(p.takers))
	p.mu.Unlock()
	var polls errgroup.Group
	polls.SetLimit(pollsAtOnce)
	for _, agentKey := range agentKeys {
		polls.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			count, err := countWaiting(ctx, agentKey, maxOffers)
			p.Offer(agentKey, count)
			return err
		})
	}
	return polls.Wait()
}
