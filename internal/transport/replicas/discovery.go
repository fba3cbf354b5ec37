package replicas

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"connectrpc.com/connect/v2/connecthttp"
)

const (
	discoveryPrefix = "dns+"

	// A call that finds the last lookup older than refreshAfter starts another. Past
	// staleAfter it also waits for it, since the old addresses may be another server's by now.
	refreshAfter  = 2 * time.Second
	staleAfter    = 10 * time.Second
	lookupTimeout = 2 * time.Second
)

// A Resolver looks names up, as a *net.Resolver does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Discovery is what a Set needs for dns+http://NAME:PORT and dns+https://NAME:PORT,
// which stand for one replica at each address of NAME.
type Discovery struct {
	Resolver Resolver
	// ClientFor returns a client that checks certificates against name, whatever address it calls.
	ClientFor func(name string) connecthttp.HTTPClient
	// DrainTime is how long a call may stay open on a replica that has left. A stream would
	// otherwise stay for ever with one that hangs, or whose machine has gone.
	DrainTime time.Duration
}

// A dnsName follows the addresses of one name. Calls drive the lookups, so there is nothing to stop.
type dnsName struct {
	*Discovery
	base   *url.URL
	client connecthttp.HTTPClient

	mu       sync.Mutex
	members  []*replica // replaced, never changed in place
	err      error      // of the last lookup
	lookedUp time.Time
	looking  chan struct{} // closed when the lookup under way ends
}

func (n *dnsName) replicas(ctx context.Context) ([]*replica, error) {
	if looking := n.refresh(); looking != nil {
		select {
		case <-looking:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.members, n.err
}

// refresh starts a lookup if one is due, and returns it if the caller must wait for it.
func (n *dnsName) refresh() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	age := time.Since(n.lookedUp)
	if n.looking == nil && age >= refreshAfter {
		n.looking = make(chan struct{})
		go n.lookUp()
	}
	if len(n.members) == 0 || age >= staleAfter {
		return n.looking
	}
	return nil
}

func (n *dnsName) lookUp() {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	addresses, err := n.Resolver.LookupNetIP(ctx, "ip", n.base.Hostname())
	if err == nil && len(addresses) == 0 {
		err = fmt.Errorf("%s has no address", n.base.Hostname())
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	// After a failure, the last good addresses are a better guess than none.
	if n.err = err; err == nil {
		n.adopt(addresses)
	}
	close(n.looking)
	n.looking, n.lookedUp = nil, time.Now()
}

// adopt keeps the replicas that stay, with their order and what is known of their health.
func (n *dnsName) adopt(addresses []netip.Addr) {
	joining := map[string]bool{}
	for _, address := range addresses {
		joining[net.JoinHostPort(address.Unmap().String(), n.base.Port())] = true
	}
	members := slices.DeleteFunc(slices.Clone(n.members), func(r *replica) bool {
		stays := joining[r.base.Host]
		if delete(joining, r.base.Host); !stays {
			time.AfterFunc(n.DrainTime, r.cutOff)
		}
		return !stays
	})
	for host := range joining {
		r := &replica{base: new(*n.base), client: n.client, hostHeader: n.base.Host}
		r.base.Host = host
		r.present, r.cutOff = context.WithCancel(context.Background())
		members = append(members, r)
	}
	n.members = members
}
