//go:build linux

package cluster

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"aimon.example/sessiond.git/test/robustness/internal/history"
	"aimon.example/sessiond.git/test/robustness/internal/workload"
)

// At most so many faults are under way at once.
const overlap = 3

// A fault does harm and then undoes it, as an operator or a supervisor would.
type fault struct {
	kind string
	// aim picks the victim.
	aim        func(*rand.Rand) blow
	endsLeases bool
}

type blow struct {
	target string
	busy   *sync.Mutex
	strike func()
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

func pastTheLease(random *rand.Rand) time.Duration {
	return between(random, workload.LongestLease+100*time.Millisecond, workload.LongestLease*3/2)
}

func (c *Cluster) faults() (faults []fault) {
	gateways := slices.Concat(c.byTarget["gateway"], c.byTarget["all"])
	faults = slices.Concat(
		crashes("worker", c.Workers), crashes("gateway", gateways),
		restarts("worker", c.Workers), restarts("server", c.Servers),
		networkFaults("client to gateway", c.publicLinks), networkFaults("gateway to service", c.innerLinks),
		c.Database.faults(c),
		[]fault{{kind: "wipe the lease store", endsLeases: true, aim: c.onDatabase(func(*rand.Rand) {
			await(c.t, "the leases are wiped", func() error { return c.Database.wipeLeases(c.t.Context()) })
		})}},
	)
	for _, service := range services {
		faults = append(faults, crashes(service, c.byTarget[service])...)
	}
	return faults
}

func onProcess(victims []*Process, strike func(*Process, *rand.Rand)) func(*rand.Rand) blow {
	return func(random *rand.Rand) blow {
		p := victims[random.IntN(len(victims))]
		return blow{p.Name, &p.busy, func() { strike(p, random) }}
	}
}

func (c *Cluster) onDatabase(strike func(*rand.Rand)) func(*rand.Rand) blow {
	return func(random *rand.Rand) blow {
		return blow{c.config.Backend, &c.databaseBusy, func() { strike(random) }}
	}
}

func crashes(role string, victims []*Process) []fault {
	return []fault{
		{kind: "kill -9: " + role, aim: onProcess(victims, func(p *Process, random *rand.Rand) {
			p.Kill()
			time.Sleep(between(random, 0, time.Second))
			p.Start()
		})},
		{kind: "SIGSTOP: " + role, aim: onProcess(victims, func(p *Process, random *rand.Rand) { p.pause(pastTheLease(random)) })},
	}
}

func restarts(role string, victims []*Process) []fault {
	return []fault{{kind: "SIGTERM: " + role, aim: onProcess(victims, func(p *Process, _ *rand.Rand) {
		p.Terminate()
		p.Start()
	})}}
}

func networkFaults(hop string, links []*link) []fault {
	poisoning := func(kind string, toxics ...string) fault {
		return fault{kind: kind + ": " + hop, aim: func(random *rand.Rand) blow {
			l := links[random.IntN(len(links))]
			return blow{l.name, &l.busy, func() {
				l.poison(toxics[random.IntN(len(toxics))], between(random, 500*time.Millisecond, 2*time.Second))
			}}
		}}
	}
	return []fault{
		poisoning("drop requests", dropRequests), poisoning("drop replies", dropReplies),
		poisoning("delay", delay("upstream", workload.LongestLease), delay("downstream", workload.LongestLease)),
	}
}

// Harm brings about count faults, and returns when all are undone. It deals them from a shuffled deck, so
// every kind comes once before any comes twice. Each waits until due allows its number.
func (c *Cluster) Harm(ctx context.Context, seed uint64, count int, due func(n int) bool) []history.Fault {
	random := rand.New(rand.NewPCG(seed, 1))
	done := make([]history.Fault, 0, count)
	var deck []fault
	var underWay sync.WaitGroup
	slots := make(chan struct{}, overlap)
	for n := range count {
		for !due(n) && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		if ctx.Err() != nil || c.t.Failed() {
			break
		}
		if len(deck) == 0 {
			deck = c.faults()
			random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		next := deck[0]
		deck = deck[1:]
		aimed := next.aim(rand.New(rand.NewPCG(random.Uint64(), 0)))
		done = append(done, history.Fault{Kind: next.kind, Target: aimed.target, EndsLeases: next.endsLeases})
		noted := &done[n]
		slots <- struct{}{}
		underWay.Go(func() {
			defer func() { <-slots }()
			aimed.busy.Lock()
			defer aimed.busy.Unlock()
			noted.Began = history.Now()
			aimed.strike()
			noted.Ended = history.Now()
		})
	}
	underWay.Wait()
	return done
}
