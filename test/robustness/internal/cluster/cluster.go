//go:build linux

// Package cluster runs a deployment of real processes on a real database, and does harm to it.
// It knows sessiond only by its flags, and by the names under which the leases are stored.
package cluster

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/test/robustness/internal/workload"
)

// WorkerVariable turns the test's own program into a worker. It holds a workload.WorkerConfig in JSON.
const WorkerVariable = "SESSIOND_ROBUSTNESS_WORKER"

var services = []string{"lease", "records", "inbox", "signal", "idempotency", "tasks"}

// Config describes a deployment.
type Config struct {
	// Binary is sessiond.
	Binary  string
	Backend string
	// Dir gets the logs.
	Dir string
	// Flags go to every server.
	Flags []string
}

// A Cluster lasts until its test ends.
type Cluster struct {
	workload.Access
	Database Database
	Servers  []*Process
	Workers  []*Process

	t        testing.TB
	config   Config
	keysFile string
	// byTarget has the servers by their --target.
	byTarget                map[string][]*Process
	publicLinks, innerLinks []*link
	// databaseBusy is held by the fault that has the database.
	databaseBusy sync.Mutex
}

// New starts and migrates a database. One of the Start methods then adds the servers.
func New(t testing.TB, config Config) *Cluster {
	c := &Cluster{t: t, config: config, keysFile: filepath.Join(t.TempDir(), "keys"), byTarget: map[string][]*Process{}}
	start, known := databases[config.Backend]
	require.True(t, known, "the backend is %q, not one of %v", config.Backend, Backends)
	c.Database = start(t)
	run(t, append([]string{config.Binary, "migrate"}, c.Database.flags()...)...)
	c.Tokens = map[string]string{}
	for _, tenant := range workload.Tenants {
		c.Tokens[tenant] = run(t, config.Binary, "keys", "create", "--keys-file", c.keysFile, "--tenant", tenant, "--role", "admin")
	}
	return c
}

// StartMixed starts three gateways and each service three times over:
//
//	gateway-1 ── link ── one process for each service
//	gateway-2 ──┬─ link ─┘
//	            └── one process with all six
//	all         a gateway with the six inside it
//
// Clients reach each gateway through a link too. If spare is set, gateway-1 is wired as gateway-2 is.
// If not, it cannot turn away from a service that is harmed, and so feels every fault.
func (c *Cluster) StartMixed(spare bool) {
	shared := c.addServices("services", strings.Join(services, ","))
	var narrow, wide []string
	for _, service := range services {
		own := newLink(c.t, service, c.addServices(service, service))
		c.innerLinks = append(c.innerLinks, own)
		narrow = append(narrow, "--"+service+"-url", own.address())
		wide = append(wide, "--"+service+"-url", own.address()+","+shared)
	}
	if spare {
		narrow = wide
	}
	c.addGateway("gateway-1", "gateway", narrow...)
	c.addGateway("gateway-2", "gateway", wide...)
	// Only the turns that this one stops are soon taken from their workers, which would hide a lost interrupt.
	c.addGateway("all", "all", "--interrupt-grace", workload.ShortestGrace.String())
	for i, address := range c.Gateways {
		c.publicLinks = append(c.publicLinks, newLink(c.t, c.Servers[len(c.Servers)-len(c.Gateways)+i].Name, address))
		c.Gateways[i] = c.publicLinks[i].address()
	}
	c.startServers()
}

// StartPair starts two servers that each have all the parts.
func (c *Cluster) StartPair() {
	c.addGateway("all-1", "all")
	c.addGateway("all-2", "all")
	c.startServers()
}

// StartIntercepted starts a gateway and the services. between is given the services' address, and returns the one that the gateway calls.
func (c *Cluster) StartIntercepted(between func(address string) string) {
	address := between(c.addServices("services", strings.Join(services, ",")))
	var urls []string
	for _, service := range services {
		urls = append(urls, "--"+service+"-url", address)
	}
	c.addGateway("gateway", "gateway", urls...)
	c.startServers()
}

func (c *Cluster) addServices(name, target string) (address string) {
	address = freeAddress(c.t)
	c.addServer(name, target, "--internal-listen", address)
	return address
}

func (c *Cluster) addGateway(name, target string, flags ...string) {
	address := freeAddress(c.t)
	c.Gateways = append(c.Gateways, address)
	c.addServer(name, target, append([]string{"--listen", address, "--keys-file", c.keysFile}, flags...)...)
}

func (c *Cluster) addServer(name, target string, flags ...string) {
	admin := freeAddress(c.t)
	p := c.newProcess(name, nil, slices.Concat(
		[]string{c.config.Binary, "serve", "--target", target, "--admin-listen", admin}, c.Database.flags(), c.config.Flags, flags)...)
	p.Admin = admin
	c.Servers, c.byTarget[target] = append(c.Servers, p), append(c.byTarget[target], p)
}

func (c *Cluster) startServers() {
	var starts sync.WaitGroup
	for _, server := range c.Servers {
		starts.Go(server.Start)
	}
	starts.Wait()
	if c.t.Failed() {
		c.t.FailNow()
	}
}

// StartWorker adds a worker process. It reaches all the gateways, unless its config names some.
func (c *Cluster) StartWorker(config workload.WorkerConfig) *Process {
	if config.Gateways == nil {
		config.Access = c.Access
	}
	encoded, err := json.Marshal(config)
	require.NoError(c.t, err)
	self, err := os.Executable()
	require.NoError(c.t, err)
	worker := c.newProcess(config.Name, []string{WorkerVariable + "=" + string(encoded)}, self)
	worker.Start()
	c.Workers = append(c.Workers, worker)
	return worker
}
