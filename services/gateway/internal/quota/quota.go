// Package quota keeps one tenant from using up a gateway, and new work from crowding out work under way.
// Each gateway counts for itself.
package quota

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"aimon.example/sessiond.git/internal/fault"
)

// Config holds the flags of the limits.
type Config struct {
	Rate        uint `help:"How many requests a second each tenant may make to one gateway, in bursts of as many. Unlimited unless set."`
	MaxParked   int  `default:"50000" help:"How many waiting calls and streams each tenant may have on one gateway."`
	Concurrency int  `default:"128" help:"How many of a tenant's calls one gateway sends to each inner service at once. The rest queue behind their own tenant."`
}

// Nobody knows when a parked call will end, so this is only a fair guess.
const parkedRetryDelay = time.Second

// A backlog drains within moments once nothing is added to it.
const overloadRetryDelay = 250 * time.Millisecond

// Tenants holds the counts of every tenant that has authenticated.
type Tenants struct {
	config Config
	byName sync.Map

	maxBacklog int64
	// backlog counts the inner calls that are waiting or in flight, and busy the tenants that have any.
	backlog, busy atomic.Int64
}

// New returns empty counts.
func New(config Config, maxBacklog int) *Tenants {
	return &Tenants{config: config, maxBacklog: int64(maxBacklog)}
}

// A Tenant is one tenant's counts.
type Tenant struct {
	all      *Tenants
	config   Config
	requests *rate.Limiter
	parked   atomic.Int64
	backlog  atomic.Int64
	// inner maps a service's name to its lanes. One set for all would let a hung service block renewals.
	inner sync.Map
}

// lanes are the semaphores of a tenant's calls to one service.
type lanes struct{ ordinary, express chan struct{} }

type expressKey struct{}

// Express marks the inner calls that must not queue behind new work.
func Express(ctx context.Context) context.Context { return context.WithValue(ctx, expressKey{}, true) }

// Of returns a tenant's counts.
func (t *Tenants) Of(name string) *Tenant {
	return loadOrMake(&t.byName, name, func() *Tenant {
		return &Tenant{all: t, config: t.config, requests: rate.NewLimiter(rate.Limit(t.config.Rate), int(t.config.Rate))}
	})
}

// Parked yields each tenant's name, and how many places its waiting calls have.
func (t *Tenants) Parked() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		t.byName.Range(func(name, tenant any) bool {
			return yield(name.(string), tenant.(*Tenant).parked.Load())
		})
	}
}

func loadOrMake[V any](m *sync.Map, key string, build func() V) V {
	found, ok := m.Load(key)
	if !ok {
		found, _ = m.LoadOrStore(key, build())
	}
	value, _ := found.(V)
	return value
}

// Admit counts a request, or refuses it at once.
func (t *Tenant) Admit() error {
	if t.config.Rate == 0 || t.requests.Allow() {
		return nil
	}
	return fault.RetryAfter(
		fault.RateLimited.Errorf("the tenant is over its limit of %d requests a second", t.config.Rate),
		max(time.Second/time.Duration(t.config.Rate), time.Millisecond))
}

// Shed refuses new work while the gateway is overloaded, unless the tenant has less than an equal share of the backlog.
func (t *Tenant) Shed() error {
	all := t.all
	if all.backlog.Load() < all.maxBacklog || t.backlog.Load()*max(all.busy.Load(), 1) < all.maxBacklog {
		return nil
	}
	return fault.RetryAfter(fault.RateLimited.Errorf("the gateway is overloaded, and takes no new work for now"), overloadRetryDelay)
}

// Park takes a place for a call that may wait, or refuses it at once.
func (t *Tenant) Park() (leave func(), err error) {
	leave = func() { t.parked.Add(-1) }
	if t.parked.Add(1) <= int64(t.config.MaxParked) {
		return leave, nil
	}
	leave()
	return nil, fault.RetryAfter(
		fault.TooManyParked.Errorf("the tenant is at its limit of %d waiting calls and streams", t.config.MaxParked), parkedRetryDelay)
}

// Call waits until the tenant may make another call to an inner service. So at most a
// bounded number of one tenant's calls are ever ahead of another tenant's.
func (t *Tenant) Call(ctx context.Context, service string) (done func(), err error) {
	both := loadOrMake(&t.inner, service, func() *lanes {
		return &lanes{make(chan struct{}, t.config.Concurrency), make(chan struct{}, t.config.Concurrency)}
	})
	slots := both.ordinary
	if ctx.Value(expressKey{}) != nil {
		slots = both.express
	}
	t.enter()
	select {
	case slots <- struct{}{}:
		return sync.OnceFunc(func() {
			<-slots
			t.leave()
		}), nil
	case <-ctx.Done():
		t.leave()
		return nil, ctx.Err()
	}
}

func (t *Tenant) enter() {
	if t.all.backlog.Add(1); t.backlog.Add(1) == 1 {
		t.all.busy.Add(1)
	}
}

func (t *Tenant) leave() {
	if t.all.backlog.Add(-1); t.backlog.Add(-1) == 0 {
		t.all.busy.Add(-1)
	}
}
