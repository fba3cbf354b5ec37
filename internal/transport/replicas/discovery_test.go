package replicas_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect/v2/connecthttp"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/transport/replicas"
)

// These tests run in synctest bubbles, whose clock is simulated, and which fail if a goroutine is left behind.

const drainTime = 10 * time.Second

// A network stands for both DNS and the servers. A reply's body lasts until its call is cancelled.
type network struct {
	mu        sync.Mutex
	addresses []netip.Addr
	failure   func(context.Context) error
	lookups   int
}

func (n *network) publish(failure func(context.Context) error, addresses ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.failure, n.addresses = failure, nil
	for _, address := range addresses {
		n.addresses = append(n.addresses, netip.MustParseAddr(address))
	}
}

func (n *network) LookupNetIP(ctx context.Context, _, _ string) ([]netip.Addr, error) {
	n.mu.Lock()
	n.lookups++
	addresses, failure := n.addresses, n.failure
	n.mu.Unlock()
	if failure != nil {
		return nil, failure(ctx)
	}
	return addresses, nil
}

func (n *network) Do(request *http.Request) (*http.Response, error) {
	body, server := io.Pipe()
	context.AfterFunc(request.Context(), func() { server.CloseWithError(context.Cause(request.Context())) })
	return &http.Response{Request: request, Body: body}, nil
}

func discover(t *testing.T, addresses ...string) (*network, *replicas.Set) {
	t.Helper()
	n := new(network)
	n.publish(nil, addresses...)
	set, err := replicas.NewDiscovering(nil, "DNS+HTTPS://lease.test:7421", &replicas.Discovery{
		Resolver: n, DrainTime: drainTime,
		ClientFor: func(name string) connecthttp.HTTPClient {
			require.Equal(t, "lease.test", name)
			return n
		},
	})
	require.NoError(t, err)
	return n, set
}

func open(t *testing.T, set *replicas.Set) (*http.Response, error) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, replicas.BaseURL+"/call", nil)
	require.NoError(t, err)
	return set.Do(request)
}

// spread makes six calls, half a second apart, and counts them by address.
func spread(t *testing.T, set *replicas.Set) map[string]int {
	t.Helper()
	calls := map[string]int{}
	for range 6 {
		response, err := open(t, set)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, "https", response.Request.URL.Scheme)
		require.Equal(t, "lease.test:7421", response.Request.Host)
		calls[response.Request.URL.Host]++
		time.Sleep(500 * time.Millisecond)
	}
	return calls
}

func refuse(context.Context) error { return errors.New("no such host") }

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestCallsFollowTheAddressesOfAName(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dns, set := discover(t, "127.0.0.2", "::ffff:127.0.0.3", "127.0.0.3")
		require.Equal(t, map[string]int{"127.0.0.2:7421": 3, "127.0.0.3:7421": 3}, spread(t, set))
		require.Equal(t, 2, dns.lookups)

		dns.publish(nil, "127.0.0.3", "127.0.0.4", "::1")
		spread(t, set)
		require.Equal(t, map[string]int{"127.0.0.3:7421": 2, "127.0.0.4:7421": 2, "[::1]:7421": 2}, spread(t, set))

		dns.publish(nil, "127.0.0.5")
		time.Sleep(time.Minute)
		require.Equal(t, map[string]int{"127.0.0.5:7421": 6}, spread(t, set), "after a quiet spell, no call goes to an old address")
	})
}

func TestTheLastGoodAddressesOutliveDNS(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dns, set := discover(t, "127.0.0.2", "127.0.0.3")
		want := spread(t, set)
		for _, failure := range []func(context.Context) error{refuse, hang, nil} {
			dns.publish(failure)
			for range 10 {
				start := time.Now()
				require.Equal(t, want, spread(t, set))
				require.Equal(t, 3*time.Second, time.Since(start), "a call waited for DNS")
			}
		}
	})
}

func TestANameThatHasNeverResolvedFailsCallsUntilItDoes(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dns, set := discover(t)
		dns.publish(refuse)
		_, err := open(t, set) //nolint:bodyclose // There is no response.
		require.ErrorContains(t, err, "no such host")

		dns.publish(nil, "127.0.0.2")
		time.Sleep(2 * time.Second)
		require.Equal(t, map[string]int{"127.0.0.2:7421": 6}, spread(t, set))
	})
}

func TestAStreamIsCutOffOnlyOnceItsReplicaHasLeft(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dns, set := discover(t, "127.0.0.2")
		stream, err := open(t, set) //nolint:bodyclose // The linter misses the defer, since a goroutine has the body too.
		require.NoError(t, err)
		defer stream.Body.Close()
		ended := make(chan error, 1)
		go func() {
			_, err := io.ReadAll(stream.Body)
			ended <- err
		}()
		for range 10 {
			spread(t, set)
		}

		dns.publish(nil, "127.0.0.3")
		spread(t, set)
		require.Empty(t, ended, "the calls in progress get time to finish")
		time.Sleep(drainTime)
		synctest.Wait()
		require.Len(t, ended, 1)
		require.ErrorContains(t, <-ended, "no longer in DNS")
	})
}

func TestANameNeedsAPortAndDiscovery(t *testing.T) {
	t.Parallel()
	_, err := replicas.NewDiscovering(nil, "dns+http://lease.test", new(replicas.Discovery))
	require.ErrorContains(t, err, "dns+http://NAME:PORT")
	_, err = replicas.New(nil, "dns+http://lease.test:7421")
	require.ErrorContains(t, err, "http://HOST:PORT")
}
