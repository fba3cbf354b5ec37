package app_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/deploytest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/internal/transport/replicas"
	"aimon.example/sessiond.git/services/gateway"
)

var discoveredServices = []string{"lease", "records", "inbox", "signal", "idempotency", "tasks"}

// A headless is a headless Service: replicas of all six services, and the name that lists them.
type headless struct {
	t        *testing.T
	store    string
	tlsFlags []string

	mu        sync.Mutex
	published []netip.Addr
	calls     map[netip.Addr]int
}

func newHeadless(t *testing.T, store, certifiedName string) *headless {
	certificate := deploytest.NewCertificate(t, certifiedName)
	return &headless{t: t, store: store, calls: map[netip.Addr]int{}, tlsFlags: []string{
		"--internal-tls-cert-file", certificate.CertFile, "--internal-tls-key-file", certificate.KeyFile, "--internal-tls-ca-file", certificate.CertFile,
	}}
}

func (h *headless) LookupNetIP(_ context.Context, _, name string) ([]netip.Addr, error) {
	assert.Equal(h.t, "services.test", name)
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.published), nil
}

// addReplica returns a function that removes it as Kubernetes does: SIGTERM, and DNS at the same moment.
func (h *headless) addReplica(flags ...string) (address netip.Addr, remove func()) {
	address = netip.MustParseAddr(deploytest.Address(h.t))
	server := apptest.Start(h.t, h.store, slices.Concat(h.tlsFlags, flags,
		[]string{"--target", strings.Join(discoveredServices, ","), "--internal-listen", address.String() + ":7421"})...)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.published = append(h.published, address)
	return address, func() {
		h.mu.Lock()
		h.published = slices.DeleteFunc(h.published, func(other netip.Addr) bool { return other == address })
		h.mu.Unlock()
		server.Stop()
	}
}

// startGateway returns a client of a new gateway. Nothing polls, so only a signal ends a wait.
func (h *headless) startGateway(transport http.RoundTripper) *client.Client {
	flags := append([]string{"--target", "gateway", "--poll-interval", "1h"}, h.tlsFlags...)
	for _, service := range discoveredServices {
		flags = append(flags, "--"+service+"-url", "dns+https://services.test:7421")
	}
	server := apptest.StartWith(h.t, fx.Decorate(
		func(replicas.Resolver) replicas.Resolver { return h },
		func(transports gateway.Transports) gateway.Transports {
			for service, transport := range transports {
				transports[service] = countingTransport{transport, h}
			}
			return transports
		}), h.store, flags...)
	c, err := client.New(server.URL, client.WithHTTPClient(&http.Client{Transport: transport}),
		client.WithCallTimeout(5*time.Minute), client.WithRetryTimeout(0))
	require.NoError(h.t, err)
	return c
}

type countingTransport struct {
	connect.Transport
	h *headless
}

func (c countingTransport) NewClientStream(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
	return c.Transport.NewClientStream(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		c.h.mu.Lock()
		defer c.h.mu.Unlock()
		c.h.calls[netip.MustParseAddrPort(got.Conn.RemoteAddr().String()).Addr()]++
	}}), spec)
}

// awaitCallsOn waits until each of those replicas, and no other, takes a share of the calls.
func (h *headless) awaitCallsOn(want ...netip.Addr) {
	h.t.Helper()
	require.Eventually(h.t, func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		if len(h.calls) == 0 || slices.Max(slices.Collect(maps.Values(h.calls))) < 100 {
			return false
		}
		defer clear(h.calls)
		return len(h.calls) == len(want) && !slices.ContainsFunc(want, func(address netip.Addr) bool { return h.calls[address] < 50 })
	}, time.Minute, 20*time.Millisecond)
}

// unfailing fails the test at a reply that a client would retry, and so hide.
type unfailing struct{ t *testing.T }

func (u unfailing) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		assert.Less(u.t, response.StatusCode, http.StatusInternalServerError, request.URL.Path)
	}
	return response, err
}

func TestGatewaysFollowThreeReplicasThroughARollingUpgrade(t *testing.T) {
	t.Parallel()
	h := newHeadless(t, testdb.PostgresDatabase(t), "services.test")
	var addresses []netip.Addr
	var removals []func()
	add := func() {
		address, remove := h.addReplica("--drain-delay", "5s")
		addresses, removals = append(addresses, address), append(removals, remove)
	}
	for range 3 {
		add()
	}
	// The caller and the worker have a gateway each, so every turn needs both gateways' Watch.
	caller, workers := h.startGateway(unfailing{t}), h.startGateway(unfailing{t})
	worker, err := workers.NewWorker(client.WorkerConfig{Agent: "echo"})
	require.NoError(t, err)
	var working, load sync.WaitGroup
	working.Go(func() {
		assert.NoError(t, worker.Run(context.WithoutCancel(t.Context()), func(_ context.Context, turn *client.RunningTurn) (string, error) {
			return turn.Input, nil
		}))
	})
	defer working.Wait()
	defer func() { assert.NoError(t, worker.Close()) }()

	var done atomic.Bool
	defer load.Wait()
	defer done.Store(true)
	for i := range 2 {
		load.Go(func() {
			for ; !done.Load() && !t.Failed(); time.Sleep(50 * time.Millisecond) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				input := rand.Text()
				turn, err := caller.SubmitAndWait(ctx, client.Submission{SessionID: fmt.Sprint("s", i), Agent: "echo", Input: input})
				cancel()
				assert.NoError(t, err)
				assert.Equal(t, input, turn.GetAnswer())
			}
		})
	}

	h.awaitCallsOn(addresses...)
	add()
	h.awaitCallsOn(addresses...)
	removals[0]()
	h.awaitCallsOn(addresses[1:]...)

	// Once the first three have gone, each Watch has lost its replica.
	var leaving sync.WaitGroup
	leaving.Go(removals[1])
	leaving.Go(removals[2])
	leaving.Wait()
	h.awaitCallsOn(addresses[3])
	h.awaitCallsOn(addresses[3]) // The first count may be from before they had gone.
}

func TestADiscoveredReplicaMustHaveACertificateForTheName(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]error{"services.test": client.ErrSessionNotFound, "other.test": client.ErrUnavailable} {
		h := newHeadless(t, testdb.SQLite(t), name)
		h.addReplica()
		_, err := h.startGateway(nil).GetRecord(t.Context(), "missing")
		require.ErrorIs(t, err, want, name)
	}
}
