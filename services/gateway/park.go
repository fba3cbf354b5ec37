package gateway

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

// A parking is how one call waits. It holds no connection, and nothing but a listener and a timer.
type parking struct {
	key   string
	kinds []bells.Kind
	until time.Time
	// sharesPoll means that only a change in the ledger is awaited, so the call need not poll for itself.
	// Its kinds include LedgerChanged. A look may change it.
	sharesPoll bool
	// repeats means that the client calls again at once, which makes a last look needless while the poll is shared.
	repeats bool
	// lookWithin, if set, shortens the next poll. A look may change it.
	lookWithin time.Duration
	// listener, if set, is the caller's to close.
	listener *bells.Listener
	// looked means that a look has been made since the listener began, which counts as the first.
	looked bool
	// timedOut is set by a wait that has ended with no need for a last look.
	timedOut bool
}

func deadlineOf(wait *durationpb.Duration) time.Time {
	return time.Now().Add(min(wait.AsDuration(), limits.MaxWait))
}

// park calls look now, and again after each bell or poll, until it is done or fails.
// When the time is up or the gateway drains, it looks once more and returns. When the caller's token
// lapses it returns without looking: a revoked key gets nothing new, and an expired token is no failure.
func (g *Gateway) park(ctx context.Context, p *parking, look func() (done bool, err error)) error {
	listener, looked := p.listener, p.looked
	if listener == nil {
		listener = g.bells.Listen(p.key, p.kinds...)
		defer listener.Close()
	}
	v := visitOf(ctx)
	defer v.stopPolling()
	for {
		if !looked {
			last := g.isDraining() || !time.Now().Before(p.until)
			if done, err := look(); done || last || err != nil {
				return err
			}
		}
		sleep := min(time.Until(p.until), g.config.PollInterval)
		if p.lookWithin > 0 {
			sleep = min(sleep, p.lookWithin)
		}
		wake := v.sleep()
		looked = false
		select {
		case <-listener.Rung():
		case <-time.After(sleep):
			looked = p.sharesPoll && (p.repeats || time.Now().Before(p.until))
		case <-g.draining:
		case <-ctx.Done():
		}
		wake()
		if err := ctx.Err(); err != nil || g.lapsed(ctx) != nil {
			return err
		}
		if p.timedOut = looked && !time.Now().Before(p.until); p.timedOut {
			return nil
		}
	}
}

// linger waits briefly for a bell, and reports whether it rang. It does not poll.
func (g *Gateway) linger(ctx context.Context, listener *bells.Listener, wait time.Duration) bool {
	v := visitOf(ctx)
	defer v.stopPolling()
	defer v.sleep()()
	select {
	case <-listener.Rung():
		return true
	case <-time.After(wait):
	case <-g.draining:
	case <-ctx.Done():
	}
	return false
}

func (g *Gateway) isDraining() bool {
	select {
	case <-g.draining:
		return true
	default:
		return false
	}
}
