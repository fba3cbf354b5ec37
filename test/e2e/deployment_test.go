package e2e

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/fx"

	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/gateway"
)

// A layout is a store, and the shape of the processes that run on it.
type layout struct {
	store string
	// ownStores are the flags of the services that have another store.
	ownStores []string
	// split runs each service alone, over sockets. Otherwise each gateway has all six inside it.
	split bool
}

// eachLayout runs a test in parallel for each backend and shape, and for a mix of backends, on stores of its own.
func eachLayout(t *testing.T, test func(*testing.T, layout)) {
	t.Run("all", func(t *testing.T) {
		t.Parallel()
		testdb.Each(t, func(t *testing.T, store string) { test(t, layout{store: store}) })
	})
	t.Run("split", func(t *testing.T) {
		t.Parallel()
		testdb.Each(t, func(t *testing.T, store string) { test(t, layout{store: store, split: true}) })
	})
	t.Run("mixed", func(t *testing.T) {
		t.Parallel()
		mongo, redis := testdb.Mongo(t), testdb.Redis(t)
		test(t, layout{store: testdb.Postgres(t), ownStores: []string{
			"--lease-store", redis, "--signal-store", redis, "--idempotency-store", mongo, "--tasks-store", mongo,
		}})
	})
}

var replicaCounts = map[string]int{"lease": 1, "records": 2, "inbox": 1, "signal": 2, "idempotency": 2, "tasks": 1}

// Nothing happens by itself unless a setup asks for it, and a delete waits for nobody.
var baseFlags = []string{"--poll-interval", "1h", "--sweep-interval", "1h", "--task-timeout", "1h", "--interrupt-grace", "1h", "--delete-grace", "1ns"}

type setup struct {
	flags []string
	// noBells keeps the gateways from hearing each other.
	noBells bool
	// keepPorts is for tests that stop a service while the gateways still call it.
	keepPorts bool
}

// A deployment is two gateways and what they need.
type deployment struct {
	layout
	setup
	gateways [2]*node
	// services is empty unless the layout is split.
	services map[string][]*apptest.Server
}

// A node is a process with a gateway.
type node struct {
	*apptest.Server
	// inner reaches the six services as the gateway does, without any fault.
	inner      gateway.Transports
	background atomic.Pointer[tamper]
}

func (l layout) start(t testing.TB, how setup) *deployment {
	how.flags = slices.Concat(baseFlags, l.ownStores, how.flags)
	d := &deployment{layout: l, setup: how, services: map[string][]*apptest.Server{}}
	if l.split {
		for name, replicas := range replicaCounts {
			for range replicas {
				flags := slices.Concat(how.flags, []string{"--target", name})
				if how.keepPorts {
					flags = append(flags, "--internal-listen", reservePort(t))
				}
				d.services[name] = append(d.services[name], apptest.Start(t, l.store, flags...))
			}
		}
	}
	d.gateways = [2]*node{d.startGateway(t), d.startGateway(t)}
	return d
}

// startGateway adds a gateway, which lasts as long as t.
func (d *deployment) startGateway(t testing.TB, flags ...string) *node {
	flags = slices.Concat(d.flags, flags)
	if d.split {
		flags = append(flags, "--target", "gateway")
	}
	for name, replicas := range d.services {
		var urls []string
		for _, replica := range replicas {
			urls = append(urls, replica.InternalURL)
		}
		flags = append(flags, "--"+name+"-url", strings.Join(urls, ","))
	}
	n := new(node)
	n.Server = apptest.StartWith(t, fx.Decorate(func(inner gateway.Transports) gateway.Transports {
		return n.withFaults(inner, d.noBells)
	}), d.store, flags...)
	return n
}

func (d *deployment) stop() {
	for _, gateway := range d.gateways {
		gateway.Stop()
	}
	for _, replicas := range d.services {
		for _, replica := range replicas {
			replica.Stop()
		}
	}
}
