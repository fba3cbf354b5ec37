package simulation

import (
	"fmt"
	"math/rand/v2"
	"time"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/gateway/internal/workers"
)

const (
	agent = "agent"
	lease = 1500 * time.Millisecond
	// Faults and new input go on for stormTime. Everything must then finish within drainTime.
	stormTime = 10 * time.Second
	drainTime = time.Minute
)

// A world is one run: a deployment, its clients, and what they have seen.
type world struct {
	scheduler
	services
	history
	trace
	rand *rand.Rand
	mix  mix

	// outside is the process of the clients and the network, to which no fault is done.
	outside  *process
	gateways []*gateway
	workers  []*worker
	attached *workers.Pool
	// sessions has the sub-agents' too, and roots only those that callers submit to.
	sessions, roots []*session

	// calm means that the faults have stopped. The delays that have begun are over at troubleUntil.
	calm         bool
	troubleUntil time.Duration
	// errands counts the things that callers are still doing.
	errands  int
	names    int
	finished bool
}

func newWorld(seed uint64) *world {
	w := &world{rand: rand.New(rand.NewPCG(seed, 0)), outside: &process{name: "client"}, attached: workers.NewPool(0), history: newHistory()}
	w.mix = w.drawMix()
	return w
}

// simulate runs a seed until it finishes or breaks a rule. plant may be nil.
func simulate(seed uint64, plant plant, traced bool) (w *world) {
	w = newWorld(seed)
	defer func() {
		if cause := recover(); cause != nil {
			w.violation = &violation{rule: cleanErrors, text: fmt.Sprint("panic: ", cause)}
		}
	}()
	w.traced = traced
	w.logf(nil, "%+v", w.mix)
	w.startServices(plant)
	w.spawn(w.outside, w.direct)
	w.run(func() bool { return w.finished || w.violation != nil })
	return w
}

func (w *world) direct() {
	for range 2 + w.rand.IntN(2) {
		w.gateways = append(w.gateways, w.startGateway())
	}
	for _, id := range []string{"a", "b", "c"}[:w.mix.sessions] {
		w.addRoot(id)
	}
	for range pick(w, 1, 2, 2, 3) {
		w.workers = append(w.workers, w.startWorker(keys.DefaultTenant))
	}
	if w.mix.otherTenant {
		w.addRoot(keys.Scope("other", "a"))
		w.workers = append(w.workers, w.startWorker("other"))
	}
	if w.mix.waits > 0 {
		w.spawn(w.outside, w.runApprover)
	}
	for w.sleep(w.upTo(w.mix.faultGap)); w.now < stormTime; w.sleep(w.upTo(w.mix.faultGap)) {
		w.injectFault()
	}
	w.calm = true
	w.logf(nil, "THE FAULTS STOP")
	w.drain()
	for _, s := range w.roots {
		w.errand(func() { w.probe(s) })
	}
	w.drain()
	for _, s := range w.sessions {
		w.audit(s)
	}
	w.finished = true
}

func (w *world) addSession(key string) *session {
	s := newSession(key)
	w.sessions = append(w.sessions, s)
	return s
}

func (w *world) addRoot(key string) {
	s := w.addSession(key)
	w.roots = append(w.roots, s)
	w.spawn(w.outside, func() { w.runCaller(s) })
	w.spawn(w.outside, func() { w.runReader(s) })
	if w.mix.retry > 0 {
		w.spawn(w.outside, func() { w.runRetrier(s) })
	}
}

// errand starts something that the run waits for.
func (w *world) errand(do func()) {
	w.errands++
	w.spawn(w.outside, func() {
		do()
		w.errands--
	})
}

// drain waits until nothing is left to do.
func (w *world) drain() {
	for until := w.now + drainTime; ; w.sleep(250 * time.Millisecond) {
		if w.now < w.troubleUntil {
			continue
		}
		left := w.unfinished()
		if left != nil && w.now > until {
			w.violation = left
		}
		if left == nil {
			return
		}
	}
}

// name returns one that the run has not used.
func (w *world) name(prefix string) string {
	w.names++
	return fmt.Sprint(prefix, w.names)
}

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

// mishap is a chance that ends with the faults.
func (w *world) mishap(p float64) bool { return !w.calm && w.chance(p) }

func (w *world) upTo(d time.Duration) time.Duration {
	return 1 + time.Duration(w.rand.Int64N(int64(d)))
}

func pick[T any](w *world, among ...T) T { return among[w.rand.IntN(len(among))] }
