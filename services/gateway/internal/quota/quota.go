// Package quota keeps one tenant from using up a gateway. Each gateway counts for itself.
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

// Tenants holds the counts of every tenant that has authenticated.
type Tenants struct {
	config Config
	byName sync.Map
}

// New returns empty counts.
func New(config Config) *Tenants { return &Tenants{config: config} }

// A Tenant is one tenant's counts.
type Tenant struct {
	config   Config
	requests *rate.Limiter
	parked   atomic.Int64
	// inner maps a service's name to a semaphore. One for all would let a hung service block renewals.
	inner sync.Map
}

// Of returns a tenant's counts.
func (t *Tenants) Of(name string) *Tenant {
	return loadOrMake(&t.byName, name, func() *Tenant {
		return &Tenant{config: t.config, requests: rate.NewLimiter(rate.Limit(t.config.Rate), int(t.config.Rate))}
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
	slots := loadOrMake(&t.inner, service, func() chan struct{} { return make(chan struct{}, t.config.Concurrency) })
	select {
	case slots <- struct{}{}:
		return sync.OnceFunc(func() { <-slots }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
