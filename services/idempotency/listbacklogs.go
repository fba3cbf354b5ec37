package idempotency

import (
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

const (
	// A tally of up to so many heads costs no more than a page of any listing, so it is never reused.
	maxCheapTally = 1000
	// A larger one is reused for this many times as long as it took, so that callers cannot keep the store busy.
	tallyRestFactor = 10
	minTallyRest    = 2 * time.Second
	tallyTimeout    = 30 * time.Second
)

func (h *handler) ListBacklogs(ctx context.Context, req *idempotencyv1.ListBacklogsRequest) (*idempotencyv1.ListBacklogsResponse, error) {
	counted, err := h.tallies.get(ctx)
	if err != nil {
		return nil, err
	}
	res, workloads := new(idempotencyv1.ListBacklogsResponse), counted.workloads[req.GetTenant()]
	for _, agent := range slices.Sorted(maps.Keys(workloads)) {
		if len(res.GetBacklogs()) == max(int(req.GetLimit()), 1) {
			break
		}
		wanted := agent > req.GetAfter() && (len(req.GetAgents()) == 0 || slices.Contains(req.GetAgents(), agent))
		if load := workloads[agent]; wanted && load.runnable > 0 {
			res.Backlogs = append(res.Backlogs, &idempotencyv1.Backlog{Agent: agent, Sessions: int32(load.runnable), Since: timestamppb.New(load.waitingSince)})
		}
	}
	return res, nil
}

// A tallier takes one tally at a time for all callers. It finishes one whose callers have left, so that their retries get it.
type tallier struct {
	store store.Store
	asked chan chan<- tallied
}

type tallied struct {
	tally
	err error
}

func newTallier(entries store.Store) tallier { return tallier{entries, make(chan chan<- tallied)} }

func (t tallier) get(ctx context.Context) (tally, error) {
	reply := make(chan tallied, 1)
	for asked := t.asked; ; asked = nil {
		select {
		case asked <- reply:
		case got := <-reply:
			return got.tally, got.err
		case <-ctx.Done():
			return tally{}, ctx.Err()
		}
	}
}

func (t tallier) run(ctx context.Context) {
	var last tallied
	var reuseUntil time.Time
	for ctx.Err() == nil {
		callers := t.awaitCallers(ctx)
		if began := time.Now(); len(callers) > 0 && !began.Before(reuseUntil) {
			limited, cancel := context.WithTimeout(ctx, tallyTimeout)
			last.tally, last.err = takeTally(limited, t.store)
			cancel()
			if last.err == nil && last.headsRead > maxCheapTally {
				reuseUntil = time.Now().Add(max(minTallyRest, tallyRestFactor*time.Since(began)))
			}
		}
		for _, reply := range callers {
			reply <- last
		}
	}
}

// awaitCallers returns all who are waiting, once there is one.
func (t tallier) awaitCallers(ctx context.Context) (callers []chan<- tallied) {
	select {
	case <-ctx.Done():
		return nil
	case reply := <-t.asked:
		callers = append(callers, reply)
	}
	for {
		select {
		case reply := <-t.asked:
			callers = append(callers, reply)
		default:
			return callers
		}
	}
}
