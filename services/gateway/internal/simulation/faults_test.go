package simulation

import (
	"hash/fnv"
	"slices"
	"time"
)

// A mix is what one seed stresses. Seeds differ in it, since a fault that is always there hides others.
type mix struct {
	sessions    int
	otherTenant bool
	// These are the chances for each message.
	slow, stall, loss, twin, crash, bellLoss float64
	// Races lie between a read and a write. These are the chances that an inner write waits for a rival, and that its store then forgets it.
	collide, failover float64
	// salt chooses the steps that stall most of the time.
	salt uint64
	// These are the chances for each thing that a caller or a worker does.
	sdk, interrupt, yield, deletion, mischief float64
	// faultGap is the longest time between two faults that are done to a process or a store.
	faultGap time.Duration
	// sweeps is false in a run where no inner call fails and no gateway crashes. That must finish without the sweeper.
	sweeps bool
	// restores names the stores that lose writes together. The leases and the inbox may always do so alone.
	restores []string

	// chains is false in a run that has none of what follows.
	chains, durable bool
	// These are the chances for each plan, wait, Submit or stop.
	steps, waits, calls, grants, steer, timers, retry, deaf float64
	// grace is how long a stopped turn may go on. A long one shows that its worker hears of the stop.
	grace time.Duration
}

// patience divides a worker's mischief, since a chain has more places for it.
func (m mix) patience() float64 {
	if m.chains {
		return 2
	}
	return 1
}

func (w *world) drawMix() mix {
	m := mix{
		sessions: pick(w, 1, 1, 2, 3), otherTenant: w.chance(0.15),
		slow: pick(w, 0.02, 0.1, 0.3), stall: pick(w, 0, 0.002, 0.01), loss: pick(w, 0, 0.005, 0.03), twin: pick(w, 0, 0.1, 0.3),
		collide: pick(w, 0, 0.3, 0.9), failover: pick(w, 0, 0.05),
		crash: pick(w, 0, 0, 0.002), bellLoss: pick(w, 0, 0.3, 1), salt: w.rand.Uint64(),
		sdk: pick(w, 0, 0.5, 0.5, 1, 1), interrupt: pick(w, 0, 0.1, 0.3), yield: pick(w, 0, 0.2, 0.8), deletion: pick(w, 0, 0, 0, 0.1), mischief: pick(w, 0, 0.05, 0.2),
		faultGap: pick(w, 3*time.Second, 6*time.Second, stormTime), sweeps: w.chance(0.85),
	}
	if !m.sweeps {
		m.crash, m.failover = 0, 0
	} else if all := []string{"lease", "inbox", "records", "idempotency", "signal"}; w.chance(0.35) {
		m.restores, m.failover = pick(w, all, all, []string{"records"}, []string{"records"}, []string{"idempotency"}, []string{"signal"}), pick(w, 0.03, 0.15)
	}
	if m.grace = time.Hour; w.chance(0.65) {
		w.drawChains(&m)
	}
	return m
}

func (w *world) drawChains(m *mix) {
	m.chains, m.durable, m.deletion = true, w.chance(0.7), pick(w, 0, 0, 0.15)
	m.steps, m.waits = pick(w, 0, 0.5, 1), pick(w, 0, 0.5, 0.9)
	m.steer, m.timers, m.retry = pick(w, 0, 0, 0.5), pick(w, 0, 0.3), pick(w, 0, 0.3, 0.8)
	// What a caller's hanging up leaves in an outbox is the sweeper's.
	if m.sweeps {
		m.calls, m.grants = pick(w, 0, 0.3, 0.7), pick(w, 0, 0.8)
	}
	if w.chance(0.6) {
		m.grace, m.deaf = pick(w, lease/8, lease), pick(w, 0, 0.5)
	}
}

// travel holds a message up. A step is a method, and whether this is its request or its reply.
func (w *world) travel(step string) {
	limit := time.Millisecond
	switch {
	case w.calm:
	case w.chance(w.mix.stall):
		limit = pick(w, lease, 2*lease, 6*lease)
	case w.isWeakSpot(step) && w.chance(0.4):
		limit = pick(w, lease/8, lease/2, 2*lease)
	case w.chance(w.mix.slow):
		limit = 30 * time.Millisecond
	}
	w.sleep(w.trouble(w.upTo(limit)))
}

// A race needs two or three particular steps to be slow, which independent delays would rarely bring about.
func (w *world) isWeakSpot(step string) bool {
	h := fnv.New64a()
	h.Write([]byte(step))
	return (h.Sum64()^w.mix.salt)*0x9e3779b97f4a7c15>>60 == 0
}

// collide may hold an inner write until a rival comes for the same session. The two then go on at about the same time.
func (w *world) collide(s *session, method string) {
	if s == nil || w.calm {
		return
	}
	held, chance := &s.heldWrite, w.mix.collide/10
	if method == "records.RaiseFence" || method == "lease.TryAcquire" {
		held, chance = &s.heldElection, w.mix.collide
	}
	switch t := w.running; {
	case *held != nil:
		w.wake(*held)
		*held = nil
	case w.chance(chance):
		*held = t
		// A worker may try to reclaim at any time, and this is the worst.
		if h := w.handling(s); h != nil && method == "records.RaiseFence" {
			h.lost = true
			w.wake(h.task)
		}
		if !w.await(w.trouble(w.upTo(lease/4)), func() bool { return *held != t }) {
			*held = nil
		}
	default:
		return
	}
	w.sleep(w.upTo(6 * time.Millisecond))
}

// handling returns the holding, if any, whose handler is running a turn of the session under its newest claim.
func (w *world) handling(s *session) *holding {
	for _, k := range w.workers {
		if i := slices.IndexFunc(k.holdings, func(h *holding) bool { return h.running && h.claim == s.newest }); i >= 0 {
			return k.holdings[i]
		}
	}
	return nil
}

// trouble notes that a fault lasts for d, and that a lease may take its time to show it.
func (w *world) trouble(d time.Duration) time.Duration {
	if !w.calm {
		w.troubleUntil = max(w.troubleUntil, w.now+d+lease)
	}
	return d
}

func (w *world) injectFault() {
	lasting, back := w.trouble(w.upTo(pick(w, lease/2, 2*lease))), w.upTo(pick(w, time.Second, stormTime))
	faults := []func(){
		func() { w.freeze(pick(w, w.workers...).process, lasting) },
		func() { w.freeze(pick(w, w.gateways...).process, lasting) },
		w.replaceWorker,
	}
	if w.mix.sweeps {
		faults = append(faults,
			func() { w.crash(pick(w, w.gateways...), lasting) },
			func() {
				for _, g := range w.gateways {
					w.crash(g, lasting)
				}
			},
			func() {
				s := pick(w, w.stores()...)
				s.downUntil = w.now + lasting
				w.logf(nil, "FAULT: the %s store is down for %v", s.name, lasting)
			},
			func() { w.forget(back, pick(w, w.leaseStore, w.inboxStore)) },
		)
	}
	if w.mix.restores != nil && w.chance(0.5) {
		w.restore(back)
		return
	}
	pick(w, faults...)()
}

func (w *world) freeze(p *process, d time.Duration) {
	w.logf(nil, "FAULT: %s freezes for %v", p.name, d)
	p.frozenUntil = max(p.frozenUntil, w.now+d)
}

func (w *world) replaceWorker() {
	i := w.rand.IntN(len(w.workers))
	w.logf(nil, "FAULT: %s dies", w.workers[i].name)
	w.workers[i].dead = true
	w.workers[i] = w.startWorker(w.workers[i].tenant)
}

func (w *world) crash(g *gateway, downFor time.Duration) {
	if g.dead {
		return
	}
	w.logf(nil, "FAULT: %s crashes", g.name)
	g.dead = true
	w.spawn(w.outside, func() {
		w.sleep(downFor)
		w.gateways[slices.Index(w.gateways, g)] = w.startGateway()
	})
}

// failOver loses a write that has just been made, and perhaps a few before it.
func (w *world) failOver(s *store) {
	back := w.upTo(pick(w, time.Millisecond, 100*time.Millisecond))
	if slices.Contains(w.mix.restores, s.name) {
		w.restore(back)
	} else if s == w.leaseStore || s == w.inboxStore {
		w.forget(back, s)
	}
}

func (w *world) restore(back time.Duration) {
	w.forget(back, slices.DeleteFunc(w.stores(), func(s *store) bool { return !slices.Contains(w.mix.restores, s.name) })...)
}

// forget sets the stores back to one moment.
func (w *world) forget(back time.Duration, stores ...*store) {
	w.trouble(lease)
	for _, s := range stores {
		w.logf(nil, "FAULT: the %s store forgets what it wrote after %.4f", s.name, (w.now - back).Seconds())
		s.ForgetAfter(w.clock().Add(-back))
		s.forgot = true
	}
	for _, s := range w.sessions {
		s.fencedBy = nil
	}
}
