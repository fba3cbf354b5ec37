package client

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

const (
	// An interrupt is heard this late at worst, when renewals cannot park.
	maxRenewalPause = time.Second
	// A claim that is released sooner needs no renewal at all.
	firstRenewalAfter = 100 * time.Millisecond
)

// keepLease renews the lease every third of its length, until it is lost or
// released. Each renewal parks until the next is due, and so brings interrupts
// and yields as they happen.
func (s *LiveSession) keepLease(claimSent time.Time) {
	ctx, c, lease := s.held.ctx, s.worker.client, s.worker.config.Lease
	third := lease / 3

	// A claim that was parked for long does not say when its lease began. That lease
	// is renewed at once, and has the time of any other renewal to be confirmed.
	confirmed := claimSent
	expiry := time.AfterFunc(max(lease-time.Since(claimSent), 2*third), func() { s.lose(ErrLeaseUnconfirmed) })
	defer expiry.Stop()

	sleep(ctx, firstRenewalAfter-time.Since(claimSent))

	var pause time.Duration
	var warned bool // since the last renewal that succeeded
	for heard := ""; ctx.Err() == nil; {
		var sent time.Time
		var reply *sessionv1.RenewResponse
		// The reply is due with a third of the confirmed lease left, for retries.
		wait := min(max(2*third-time.Since(confirmed), 0), third)
		err := retry(ctx, "Renew", forever, func() (err error) {
			sent = time.Now()
			reply, err = attempt(ctx, c, wait+max(third/2, time.Second), c.holders.Renew,
				&sessionv1.RenewRequest{Claim: s.claim, Heard: heard, Wait: durationpb.New(wait)})
			if err != nil {
				wait = 0 // a retry has no time to park
				if !warned && ctx.Err() == nil && !errors.Is(err, ErrLeaseLost) {
					warned = true
					s.log.Warn("cannot renew the lease; still trying", "error", err)
				}
			}
			return err
		})
		if s.observe(err) != nil {
			pace(ctx, sent)
			continue
		}
		// The gateway extends before it parks, so the lease counts from the sending.
		confirmed, warned = sent, false
		expiry.Reset(lease - time.Since(confirmed))

		s.interrupts.hear(reply.GetInterruptTurnId())
		if reply.GetYield() {
			s.retire()
		}
		// A gateway that drains, or is at the tenant's limit of parked calls, answers without waiting.
		if wait > 0 && reply.GetNews() == heard && time.Since(sent) < wait {
			pause = min(max(2*pause, minPollInterval), maxRenewalPause, wait)
			sleep(ctx, pause-time.Since(sent))
		} else {
			pause = 0
		}
		heard = reply.GetNews()
	}
}

// leaseEnded reports whether cause says that the worker can no longer commit.
func leaseEnded(cause error) bool {
	return errors.Is(cause, ErrLeaseLost) || errors.Is(cause, ErrLeaseUnconfirmed)
}

// interrupts matches interrupts with turns by id, since an interrupt may be heard
// before its turn has reached the worker, or after it has ended.
type interrupts struct {
	mu      sync.Mutex
	heard   string
	running string
	cancel  context.CancelCauseFunc
}

func (i *interrupts) hear(turnID string) {
	if turnID == "" {
		return
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.heard = turnID; i.running == turnID {
		i.cancel(ErrInterrupted)
	}
}

func (i *interrupts) watch(turnID string, cancel context.CancelCauseFunc) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.running, i.cancel = turnID, cancel; i.heard == turnID {
		cancel(ErrInterrupted)
	}
}
