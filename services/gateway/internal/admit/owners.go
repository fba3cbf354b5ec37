package admit

import (
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"aimon.example/sessiond.git/internal/contract/fault"
)

// OwnerLimits holds the flags that keep one end user from using up a tenant's share. Each gateway counts for itself.
type OwnerLimits struct {
	Rate     uint `default:"50" help:"How many requests a second one owner's user tokens may make to one gateway, in bursts of ten times as many. 0 is unlimited."`
	MaxCalls uint `default:"64" help:"How many calls, streams and uploads one owner's user tokens may have open on one gateway. 0 is unlimited."`
}

// A page that opens makes many requests at once.
const ownerBurstSeconds = 10

// An owner is one end user's counts.
type owner struct {
	requests *rate.Limiter
	open     atomic.Int64
	// idle is as in Tenant.
	idle atomic.Bool
}

// OpenFor counts a call of an owner until done is called, or refuses it at once. It comes before the
// tenant's own counts, so a refused call costs the other owners nothing.
func (t *Tenant) OpenFor(name string) (done func(), err error) {
	if name == "" {
		return func() {}, nil
	}
	config := t.all.ownerLimits
	o := loadOrMake(&t.owners, name, func() *owner {
		return &owner{requests: rate.NewLimiter(rate.Limit(config.Rate), int(config.Rate)*ownerBurstSeconds)}
	})
	o.idle.Store(false)
	switch open := o.open.Add(1); {
	case config.MaxCalls > 0 && open > int64(config.MaxCalls):
		err = fault.RetryAfter(fault.RateLimited.Errorf("the user is at the limit of %d open calls and streams", config.MaxCalls), parkedRetryDelay)
	case config.Rate > 0 && !o.requests.Allow():
		err = fault.RetryAfter(fault.RateLimited.Errorf("the user is over the limit of %d requests a second", config.Rate), max(time.Second/time.Duration(config.Rate), time.Millisecond))
	default:
		return func() { o.open.Add(-1) }, nil
	}
	o.open.Add(-1)
	return nil, err
}

func (t *Tenant) forgetIdleOwners() {
	t.owners.Range(func(name, found any) bool {
		if o, _ := found.(*owner); o.open.Load() == 0 && o.idle.Swap(true) {
			t.owners.Delete(name)
		}
		return true
	})
}
