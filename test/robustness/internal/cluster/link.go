//go:build linux

package cluster

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
)

// A link is a Toxiproxy in front of one listener.
type link struct {
	t     testing.TB
	name  string
	proxy *toxiproxy.Proxy
	// busy is held by the fault that has the link.
	busy sync.Mutex
}

func newLink(t testing.TB, name, upstream string) *link {
	// The server only carries the logger: its API never listens.
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	l := &link{t: t, name: name, proxy: toxiproxy.NewProxy(server, name, freeAddress(t), upstream)}
	require.NoError(t, l.proxy.Start())
	t.Cleanup(l.proxy.Stop)
	return l
}

func (l *link) address() string { return l.proxy.Listen }

// A timeout of 0 discards all data, and closes the connections when it is removed.
const (
	dropRequests = `{"type": "timeout", "stream": "upstream", "toxicity": 0.7}`
	dropReplies  = `{"type": "timeout", "stream": "downstream", "toxicity": 0.7}`
)

// delay holds data back for anything up to the limit, so calls on different connections overtake each other.
func delay(stream string, limit time.Duration) string {
	return fmt.Sprintf(`{"type": "latency", "stream": %q, "toxicity": 0.7, "attributes": {"latency": %[2]d, "jitter": %[2]d}}`, stream, limit.Milliseconds()/2)
}

func (l *link) poison(toxic string, d time.Duration) {
	added, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(toxic))
	require.NoError(l.t, err)
	time.Sleep(d)
	require.NoError(l.t, l.proxy.Toxics.RemoveToxic(l.t.Context(), added.Name))
}

func (l *link) redirect(upstream string) {
	require.NoError(l.t, l.proxy.Update(&toxiproxy.Proxy{Listen: l.proxy.Listen, Upstream: upstream, Enabled: true}))
}
