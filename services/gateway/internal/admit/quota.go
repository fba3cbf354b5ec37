package admit

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect/v2"
	"golang.org/x/time/rate"

	"aimon.example/sessiond.git/internal/contract/fault"
)

// Limits holds the flags that keep one tenant from using up a gateway. Each gateway counts for itself.
type Limits struct {
	Rate        uint `help:"How many requests a second each tenant may make to one gateway, in bursts of as many. Unlimited unless set."`
	MaxParked   int  `default:"50000" help:"How many waiting calls and streams each tenant may have on one gateway."`
	Concurrency int  `default:"128" help:"How many of a tenant's calls one gateway sends to each inner service at once. The rest queue behind their own tenant."`
}

// Nobody knows when a parked call will end, so this is only a fair guess.
const parkedRetryDelay = time.Second

// A backlog drains within moments once nothing is added to it.
const overloadRetryDelay = 250 * time.Millisecond

// ForgetInterval is how often to call ForgetIdle.
const ForgetInterval = 10 * time.Minute

// Totals are the limits of all tenants together.
type Totals struct {
	// Backlog bounds the inner calls, and Calls the public ones.
	Backlog, Calls int
	Connections    int
}

// Tenants holds the counts of the tenants that have called lately.
type Tenants struct {
	config      Limits
	ownerLimits OwnerLimits
	byName      sync.Map

	maxBacklog int64
	// backlog counts the inner calls that are waiting or in flight, and busy the tenants that have any.
	backlog, busy atomic.Int64

	open, parked, parkedConnections total
}

// A total is a limit that tenants share. It is nearly all for a tenant that is alone, but never all.
type total struct {
	limit int64
	used  atomic.Int64
}

func (t *total) add(own *atomic.Int64, n int64) {
	t.used.Add(n)
	own.Add(n)
}

// overShare reports whether a tenant has 16 times as much as is left.
func (t *total) overShare(own int64) bool { return own > 16*(t.limit-t.used.Load()) }

// NewTenants returns empty counts.
func NewTenants(config Limits, ownerLimits OwnerLimits, totals Totals) *Tenants {
	t := &Tenants{config: config, ownerLimits: ownerLimits, maxBacklog: int64(totals.Backlog)}
	// Parked calls leave room for the calls that will wake them.
	t.open.limit, t.parked.limit, t.parkedConnections.limit = int64(totals.Calls), int64(totals.Calls)*19/20, int64(totals.Connections)*19/20
	return t
}

// A Tenant is one tenant's counts.
type Tenant struct {
	all      *Tenants
	config   Limits
	requests *rate.Limiter
	backlog  atomic.Int64

	open, parked, parkedConnections atomic.Int64
	// idle is set by ForgetIdle, and cleared by any use.
	idle atomic.Bool
	// inner maps a service's name to its lanes. One set for all would let a hung service block renewals.
	inner sync.Map
	// owners maps an end user's name to an *owner.
	owners sync.Map
}

// lanes are the semaphores of a tenant's calls to one service.
type lanes struct{ ordinary, express chan struct{} }

// Of returns a tenant's counts.
func (t *Tenants) Of(name string) *Tenant {
	tenant := loadOrMake(&t.byName, name, func() *Tenant {
		return &Tenant{all: t, config: t.config, requests: rate.NewLimiter(rate.Limit(t.config.Rate), int(t.config.Rate))}
	})
	tenant.idle.Store(false)
	return tenant
}

// ForgetIdle drops the tenants and owners that have had no call since it last ran. A call that races with
// it counts in the totals all the same, and only its own tenant's limits miss it.
func (t *Tenants) ForgetIdle(context.Context) error {
	t.byName.Range(func(name, found any) bool {
		tenant, _ := found.(*Tenant)
		if tenant.forgetIdleOwners(); tenant.open.Load() == 0 && tenant.backlog.Load() == 0 && tenant.idle.Swap(true) {
			t.byName.Delete(name)
		}
		return true
	})
	return nil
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

// Open counts a public call until done is called.
func (t *Tenant) Open() (done func()) {
	t.all.open.add(&t.open, 1)
	return func() { t.all.open.add(&t.open, -1) }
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

// Shed refuses new work while the gateway is overloaded, unless the tenant has only a small part in that.
func (t *Tenant) Shed() error {
	all := t.all
	backlogged := all.backlog.Load() >= all.maxBacklog && t.backlog.Load()*max(all.busy.Load(), 1) >= all.maxBacklog
	if !backlogged && !all.open.overShare(t.open.Load()) {
		return nil
	}
	return fault.RetryAfter(fault.RateLimited.Errorf("the gateway is overloaded, and takes no new work for now"), overloadRetryDelay)
}

// Park takes a place for a call that may wait, or refuses it at once.
func (t *Tenant) Park(ownConnection bool) (leave func(), err error) {
	all := t.all
	count := func(n int64) {
		if all.parked.add(&t.parked, n); ownConnection {
			all.parkedConnections.add(&t.parkedConnections, n)
		}
	}
	count(1)
	var refusal *connect.Error
	switch parked := t.parked.Load(); {
	case parked > int64(t.config.MaxParked):
		refusal = fault.TooManyParked.Errorf("the tenant is at its limit of %d waiting calls and streams", t.config.MaxParked)
	case all.parked.overShare(parked):
		refusal = fault.TooManyParked.Errorf("the gateway has no memory for more of the tenant's waiting calls and streams")
	case ownConnection && all.parkedConnections.overShare(t.parkedConnections.Load()):
		refusal = fault.TooManyParked.Errorf("the gateway has no connections for more of the tenant's waiting calls and streams")
	default:
		return func() { count(-1) }, nil
	}
	count(-1)
	return nil, fault.RetryAfter(refusal, parkedRetryDelay)
}

// Call waits until the tenant may make another call to an inner service. So at most a bounded
// number of one tenant's calls are ever ahead of another tenant's. Express calls queue apart from new work.
// done may be called after a failure too.
func (t *Tenant) Call(ctx context.Context, service string, express bool) (done func(), err error) {
	both := loadOrMake(&t.inner, service, func() *lanes {
		return &lanes{make(chan struct{}, t.config.Concurrency), make(chan struct{}, t.config.Concurrency)}
	})
	slots := both.ordinary
	if express {
		slots = both.express
	}
	select {
	case slots <- struct{}{}:
		return func() { <-slots }, nil
	case <-ctx.Done():
		return func() {}, ctx.Err()
	}
}

// JoinBacklog counts an inner call while it waits or is in flight.
func (t *Tenant) JoinBacklog() (leave func()) {
	if t.all.backlog.Add(1); t.backlog.Add(1) == 1 {
		t.all.busy.Add(1)
	}
	return func() {
		if t.all.backlog.Add(-1); t.backlog.Add(-1) == 0 {
			t.all.busy.Add(-1)
		}
	}
}
