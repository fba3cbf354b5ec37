package wake

import (
	"cmp"
	"context"
	"time"

	"aimon.example/sessiond.git/services/gateway/internal/bellkind"
)

// A Check reads the state that a call waits on. Unless it is done, it may ask to be called again after a time, even if no bell rings.
type Check = func() (done bool, again time.Duration, err error)

// Wait listens, and then waits as Listener.Wait does.
func (h *Hub) Wait(ctx context.Context, key string, kinds []bellkind.Kind, limit time.Duration, check Check) error {
	l := h.Listen(key, kinds...)
	defer l.Close()
	return l.Wait(ctx, limit, check)
}

// Wait calls check now and after each bell, until it is done or fails. It holds no connection meanwhile.
// When the time is up or the gateway drains, it checks once more and returns. When the caller's token
// lapses it returns without that: a revoked key gets nothing new, and an expired token is no failure.
func (l *Listener) Wait(ctx context.Context, limit time.Duration, check Check) error {
	config := l.hub.config
	for until := time.Now().Add(limit); ; {
		last := l.hub.IsDraining() || !time.Now().Before(until)
		done, again, err := check()
		if done || last || err != nil {
			return err
		}
		due := until
		if !l.hears(bellkind.LedgerChanged) {
			again = min(cmp.Or(again, config.PollInterval), config.PollInterval) // No shared poll covers this wait.
		}
		if again > 0 && again < time.Until(until) {
			due = time.Now().Add(again)
		}
		for woken := false; !woken; {
			resume := config.Sleep(ctx)
			select {
			case <-l.rung:
				woken = true
			case <-config.Draining:
				woken = true
			case <-time.After(min(time.Until(due), config.PollInterval)):
				woken = !time.Now().Before(due)
			case <-ctx.Done():
			}
			if lapsed := resume(); lapsed != nil || ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
}

// IsDraining reports whether the gateway is shutting down.
func (h *Hub) IsDraining() bool {
	select {
	case <-h.config.Draining:
		return true
	default:
		return false
	}
}
