// Package redisdb is what every Redis store shares: connecting to one server,
// Sentinel or a Cluster, placing keys, and running scripts. It knows no service's keys.
package redisdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"golang.org/x/sync/errgroup"
)

// The driver would write to standard error in a format of its own. What matters also comes back as an error.
func init() { logging.Disable() }

// A Client reaches the primaries of one deployment.
type Client struct {
	redis.UniversalClient
	*observed
	prefix             string
	allowLoss, durable bool
}

// observed is what a client and its Durable copies have learnt of the deployment.
type observed struct {
	markers atomic.Pointer[[]marker]
	wiped   atomic.Pointer[error]
	// movingMarker is the key of the last marker that was redirected. Its slot may be moving still.
	movingMarker atomic.Pointer[string]
	// lastBarriers has a lastBarrier for the address of each primary.
	lastBarriers sync.Map
	// groups has a batch.Group for each route.
	groups sync.Map
}

// Open connects, and refuses a deployment that the stores cannot run on. No error quotes the URL.
func Open(ctx context.Context, rawURL string) (*Client, error) {
	where, err := parseLocation(rawURL)
	if err != nil {
		return nil, err
	}
	c, err := open(ctx, where)
	if errors.Is(err, errClusterNode) {
		where.cluster = true
		return open(ctx, where)
	}
	return c, err
}

func open(ctx context.Context, where location) (*Client, error) {
	driver, err := where.newDriver()
	if err != nil {
		return nil, fmt.Errorf("the URL is not valid: %w", err)
	}
	c := &Client{UniversalClient: driver, observed: new(observed), prefix: where.prefix, allowLoss: where.allowLoss}
	if err := c.checkServers(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// EachPrimary calls visit for every primary, concurrently.
func (c *Client) EachPrimary(ctx context.Context, visit func(context.Context, *redis.Client) error) error {
	if cluster, ok := c.UniversalClient.(*redis.ClusterClient); ok {
		return cluster.ForEachMaster(ctx, visit)
	}
	return visit(ctx, c.UniversalClient.(*redis.Client))
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// ScanNames calls visit, concurrently and perhaps more than once, with the rest of each key that starts with Key(start).
// It walks the whole database, so no request may use it.
func (c *Client) ScanNames(ctx context.Context, start string, visit func(ctx context.Context, rest string) error) error {
	start = c.Key(start)
	return c.EachPrimary(ctx, func(ctx context.Context, primary *redis.Client) error {
		visitors, ctx := errgroup.WithContext(ctx)
		visitors.SetLimit(poolSize / 2)
		keys := primary.Scan(ctx, 0, globEscaper.Replace(start)+"*", 1000).Iterator()
		for key := range keys.Vals(ctx) {
			rest := strings.TrimPrefix(key, start)
			visitors.Go(func() error { return visit(ctx, rest) })
		}
		return cmp.Or(visitors.Wait(), keys.Err())
	})
}

// ScanBatches is ScanNames with 1 to size names for each call.
func (c *Client) ScanBatches(ctx context.Context, start string, size int, visit func(ctx context.Context, names []string) error) error {
	var mu sync.Mutex
	var gathered []string
	err := c.ScanNames(ctx, start, func(ctx context.Context, name string) error {
		var full []string
		mu.Lock()
		if gathered = append(gathered, name); len(gathered) == size {
			full, gathered = gathered, nil
		}
		mu.Unlock()
		if full == nil {
			return nil
		}
		return visit(ctx, full)
	})
	if err != nil || gathered == nil {
		return err
	}
	return visit(ctx, gathered)
}

// Now returns the time of the server that has the key.
func (c *Client) Now(ctx context.Context, key string) (now time.Time, err error) {
	err = c.Run(ctx, nowScript, []string{key}).Scan(&now)
	return now, err
}

var nowScript = Repeatable(`return {now()}`)

// A server that answers with one of these has run nothing, and may be ready in a moment.
var passingRefusals = []string{"LOADING ", "READONLY ", "CLUSTERDOWN ", "TRYAGAIN ", "MASTERDOWN "}

// A node of a Cluster answers with these for a slot that has moved, or is moving.
var redirections = []string{"MOVED ", "ASK ", "TRYAGAIN "}

// These last until someone acts.
var lastingRefusals = []string{"OOM ", "MISCONF ", "NOREPLICAS ", "BUSY ", "REDIRECT ", "NOAUTH ", "WRONGPASS ", "max number of clients"}

func refusedWith(err error, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) })
}

// IsUnavailable reports whether an error, other than the network's, is the deployment's trouble.
func IsUnavailable(err error) bool {
	return ranNothing(err) || refusedWith(err, lastingRefusals) || errors.Is(err, errNotDurable) || errors.Is(err, ErrWiped) ||
		errors.Is(err, redis.ErrClusterTopologyUnhealthy) ||
		errors.Is(err, redis.ErrPoolTimeout) || errors.Is(err, redis.ErrPoolExhausted) || errors.Is(err, redis.ErrClosed) ||
		// The driver has no value for this error.
		(err != nil && strings.Contains(err.Error(), "redis: all sentinels"))
}
