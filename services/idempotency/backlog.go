package idempotency

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/otel/metric"

	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// Callers choose the names of agents, so this keeps one tenant from using up the series of all.
const maxAgentsPerTenant = 250

// A tenant's gauges are dropped once it has had no work for this long.
const idleTenantLife = 24 * time.Hour

// A backlog feeds the gauges that workers are scaled by.
type backlog struct {
	store                         store.Store
	runnable, running, oldestWait metric.Float64ObservableGauge
	// known holds each tenant's agents, the most recently active first. They stay, so that their gauges fall to 0.
	known map[string][]string
	// lastActive has the database's time for each known tenant.
	lastActive map[string]time.Time
}

func reportBacklog(host service.Host, entries store.Store) {
	meter := host.Meter.Under("backlog")
	b := &backlog{
		store: entries, known: map[string][]string{}, lastActive: map[string]time.Time{},
		runnable:   meter.Gauge("runnable_sessions", "Sessions that have a queued turn and no running one, in the whole deployment."),
		running:    meter.Gauge("running_turns", "Turns that are running, in the whole deployment."),
		oldestWait: meter.Gauge("oldest_wait_seconds", "The longest time for which one of the runnable sessions has been runnable."),
	}
	host.ReadOnScrape("backlog gauges", b.read, b.runnable, b.running, b.oldestWait)
}

func (b *backlog) read(ctx context.Context) (service.Reading, error) {
	counted, err := takeTally(ctx, b.store)
	if err != nil {
		return nil, err
	}
	active, now := counted.workloads, counted.now
	b.remember(active, now)
	known := maps.Clone(b.known)
	return func(to metric.Observer) {
		for tenant, agents := range known {
			for _, agent := range agents {
				load, labels := active[tenant][agent], telemetry.Labels("tenant", keys.NameOfTenant(tenant), "agent", agent)
				to.ObserveFloat64(b.runnable, float64(load.runnable), labels)
				to.ObserveFloat64(b.running, float64(load.running), labels)
				to.ObserveFloat64(b.oldestWait, max(now.Sub(cmp.Or(load.waitingSince, now)), 0).Seconds(), labels)
			}
		}
	}, nil
}

func (b *backlog) remember(active map[string]map[string]workload, now time.Time) {
	for tenant, agents := range active {
		busiestFirst := slices.SortedFunc(maps.Keys(agents), func(x, y string) int {
			return cmp.Or(cmp.Compare(agents[y].runnable+agents[y].running, agents[x].runnable+agents[x].running), cmp.Compare(x, y))
		})
		idle := slices.DeleteFunc(slices.Clone(b.known[tenant]), func(agent string) bool { return agents[agent] != workload{} })
		all := slices.Concat(busiestFirst, idle)
		b.known[tenant] = slices.Clone(all[:min(len(all), maxAgentsPerTenant)])
		b.lastActive[tenant] = now
	}
	for tenant, last := range b.lastActive {
		if now.Sub(last) > idleTenantLife {
			delete(b.known, tenant)
			delete(b.lastActive, tenant)
		}
	}
}
