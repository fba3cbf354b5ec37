package gateway

import (
	"context"
	"time"

	"aimon.example/sessiond.git/services/gateway/internal/bells"
)

// An idle holder repeats its Renew and NextTurn for ever. If each call takes over the listener of
// the one before, it misses no bell and need not look: to the protocol they are one long wait.

// vigilGap is how long a listener is kept for the next call.
const vigilGap = time.Second

type vigilKey struct {
	session string
	fence   int64
	method  string
}

type vigil struct {
	key      vigilKey
	listener *bells.Listener
	// leaseUntil is when the claim's lease was last seen to run out.
	leaseUntil time.Time
}

// beginVigil gives a parking its listener. A wait that no poll falls in must look for itself.
func (g *Gateway) beginVigil(c claim, method string, p *parking) *vigil {
	v := &vigil{key: vigilKey{c.key, c.Fence, method}}
	if kept, ok := g.vigils.LoadAndDelete(v.key); ok {
		*v = *kept.(*vigil)
		p.looked = time.Until(p.until) >= g.config.PollInterval
	} else {
		v.listener = g.bells.Listen(p.key, p.kinds...)
	}
	p.listener, p.sharesPoll, p.repeats = v.listener, p.looked, true
	return v
}

// stillLeased reports whether the claim has the lease. No bell rings when one runs out.
func (g *Gateway) stillLeased(ctx context.Context, c claim, v *vigil) bool {
	asked := time.Now()
	if asked.Before(v.leaseUntil) {
		return true
	}
	lease, err := g.liveLease(ctx, c.key)
	if err != nil || lease.GetHolderId() != c.HolderID {
		return false
	}
	v.leaseUntil = asked.Add(lease.GetRemaining().AsDuration())
	return true
}

// endVigil keeps the listener if the session is idle, and every bell so far has been followed by a look.
func (g *Gateway) endVigil(v *vigil, p *parking, idle bool) {
	if !idle || !p.timedOut {
		v.listener.Close()
		return
	}
	if twin, ok := g.vigils.Swap(v.key, v); ok {
		twin.(*vigil).listener.Close()
	}
	time.AfterFunc(vigilGap, func() {
		if g.vigils.CompareAndDelete(v.key, v) {
			v.listener.Close()
		}
	})
}
