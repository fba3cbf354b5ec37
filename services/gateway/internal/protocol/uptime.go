package protocol

import (
	"sync"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
)

const (
	// ReclaimGrace is how long after an outage the workers have to reclaim their turns, before those go to others.
	ReclaimGrace = 5 * time.Second
	// A lease store that has not answered for this long counts as having been down, and so does a gateway that has not asked.
	longestSilence = 6 * ExpiryInterval
)

// An uptime knows since when this gateway could have extended leases.
type uptime struct {
	now func() time.Time

	mu              sync.Mutex
	since, lastSeen time.Time
	// pauses counts the passes that are busy with other services, and so do not ask the lease service.
	pauses int
}

func newUptime(now func() time.Time) *uptime { return &uptime{now: now, since: now(), lastSeen: now()} }

// note takes the outcome of a call to the lease service.
func (u *uptime) note(answered bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.since = u.upSince(); answered {
		u.lastSeen = u.now()
	} else {
		u.lastSeen = time.Time{}
	}
}

// pause keeps the time until resume from counting as silence.
func (u *uptime) pause() (resume func()) {
	count := func(n int) {
		u.mu.Lock()
		defer u.mu.Unlock()
		if u.pauses += n; !u.lastSeen.IsZero() {
			u.lastSeen = u.now()
		}
	}
	count(1)
	return func() { count(-1) }
}

// upSince is now while an outage lasts. u.mu is held.
func (u *uptime) upSince() time.Time {
	if now := u.now(); u.lastSeen.IsZero() || u.pauses == 0 && now.Sub(u.lastSeen) > longestSilence {
		return now
	}
	return u.since
}

func (u *uptime) inGrace() bool { return u.spares(time.Time{}) }

// awaitsReclaim reports whether a run began before an outage that has only just ended.
func (u *uptime) awaitsReclaim(run *idempotencyv1.Run) bool {
	return run != nil && !run.GetHandedBack() && !run.GetStopped() && u.spares(run.GetStartedAt().AsTime())
}

func (u *uptime) spares(began time.Time) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	since := u.upSince()
	return began.Before(since) && u.now().Sub(since) < ReclaimGrace
}
