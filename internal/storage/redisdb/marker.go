package redisdb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A marker is a hash that holds the store's random id, and is never removed. A primary that lacks one of its
// markers has lost its data. Migration puts a marker in each bucket's slot. A primary
// that has none of those slots gets one on first use, and the first marker lists it.
type marker struct{ key, id string }

// ErrWiped means that a primary has lost its data. A client that has returned it goes on doing so,
// because the claims and fences of its process belong to the data that is gone.
var ErrWiped = errors.New("the Redis deployment has lost its data")

const wipeRemedy = "stop sessiond and its workers, restore the data or run sessiond migrate --accept-data-loss, and start them again"

func (c *Client) noticeWipe(key string) error {
	err := fmt.Errorf("%w (the key %s is gone or replaced): %s", ErrWiped, key, wipeRemedy)
	c.wiped.CompareAndSwap(nil, &err)
	return err
}

var (
	readMarker   = Repeatable(`return redis.call('HMGET', KEYS[1], 'id', 'complete', 'others')`)
	createMarker = Repeatable(`redis.call('HSETNX', KEYS[1], 'id', ARGV[1]) return redis.call('HMGET', KEYS[1], 'id')`)
	setInMarker  = Repeatable(`return {redis.call('HSET', KEYS[1], unpack(ARGV))}`)
	listMarker   = Repeatable(`
local id, others = unpack(redis.call('HMGET', KEYS[1], 'id', 'others'))
if id == ARGV[1] and not ((others or '') .. ' '):find(' ' .. ARGV[2] .. ' ', 1, true) then
  redis.call('HSET', KEYS[1], 'others', (others or '') .. ' ' .. ARGV[2])
end
return {}`)
)

const markerName = "marker"

func (c *Client) bucketMarkers() []string {
	keys := make([]string, Buckets)
	for bucket := range Bucket(Buckets) {
		keys[bucket] = c.BucketKey(markerName, bucket)
	}
	return keys
}

// onEach runs a script on each key, without a barrier.
func (c *Client) onEach(ctx context.Context, script *Script, keys []string, args ...any) ([]*Reply, error) {
	calls := make([]Call, len(keys))
	for i, key := range keys {
		calls[i] = Call{[]string{key}, args}
	}
	return c.plain().RunEach(ctx, script, calls)
}

func (c *Client) plain() *Client {
	plain := *c
	plain.durable = false
	return &plain
}

// readMarkers returns the markers that there should be, with no id where one is missing. complete means that all were once made.
func (c *Client) readMarkers(ctx context.Context, keys []string) (markers []marker, complete bool, err error) {
	replies, err := c.onEach(ctx, readMarker, keys)
	if err != nil {
		return nil, false, err
	}
	var others []string
	for i, reply := range replies {
		m, done, tags := marker{key: keys[i]}, false, ""
		if err := reply.Scan(&m.id, &done, &tags); err != nil {
			return nil, false, err
		}
		markers, complete = append(markers, m), complete || done
		for tag := range strings.FieldsSeq(tags) {
			others = append(others, c.tagged(markerName, slotOf(tag)))
		}
	}
	if others = slices.DeleteFunc(others, func(key string) bool { return slices.Contains(keys, key) }); len(others) > 0 {
		return c.readMarkers(ctx, slices.Concat(keys, others))
	}
	return markers, complete, nil
}

// checkMarkers returns the markers, if all have the id that this client first saw.
func (c *Client) checkMarkers(ctx context.Context) ([]marker, error) {
	if err := c.wiped.Load(); err != nil {
		return nil, *err
	}
	markers, _, err := c.readMarkers(ctx, c.bucketMarkers())
	if err != nil {
		return nil, err
	}
	id := markers[0].id
	if known := c.markers.Load(); known != nil {
		id = (*known)[0].id
	}
	for _, m := range markers {
		if m.id == "" || m.id != id {
			return nil, c.noticeWipe(m.key)
		}
	}
	c.markers.Store(&markers)
	return markers, nil
}

// markerOn returns one of a primary's markers. If it has none, it gets one beside key.
func (c *Client) markerOn(ctx context.Context, primary *redis.Client, key string) (marker, error) {
	find := func(markers []marker) int {
		moving := c.movingMarker.Load()
		return slices.IndexFunc(markers, func(m marker) bool {
			owner, _ := c.primaryOf(ctx, m.key)
			return owner == primary && (moving == nil || *moving != m.key)
		})
	}
	if known := c.markers.Load(); known != nil && c.wiped.Load() == nil {
		if i := find(*known); i >= 0 {
			return (*known)[i], nil
		}
	}
	markers, err := c.checkMarkers(ctx)
	if err != nil {
		return marker{}, err
	}
	if i := find(markers); i >= 0 {
		return markers[i], nil
	}
	m := marker{c.tagged(markerName, slotOf(key)), markers[0].id}
	if slices.Contains(markers, m) {
		c.movingMarker.Store(nil)
		return m, nil
	}
	// It is listed only once it is durable. Otherwise a failover could pass for a wipe.
	create := c.command(ctx, setInMarker, "eval", setInMarker.source, Call{[]string{m.key}, []any{"id", m.id}})
	if _, err := c.sendDurably(ctx, primary, m, []command{create}); err != nil {
		return marker{}, err
	}
	return m, c.plain().Run(ctx, listMarker, []string{markers[0].key}, m.id, slotTags()[slotOf(key)]).Err()
}

// CreateMarkers is the migration that makes the markers. It does not replace those that were lost.
func CreateMarkers(ctx context.Context, c *Client) error {
	keys := c.bucketMarkers()
	_, complete, err := c.readMarkers(ctx, keys)
	if err != nil {
		return err
	}
	if complete {
		// This reads them again, since a rival migration may have made the first after it was read.
		_, err = c.checkMarkers(ctx)
	} else {
		var id string
		if err = c.plain().Run(ctx, createMarker, keys[:1], rand.Text()).Scan(&id); err == nil {
			_, err = c.onEach(ctx, createMarker, keys, id)
		}
	}
	if err == nil {
		_, err = c.onEach(ctx, setInMarker, keys, "complete", 1)
	}
	return err
}

// AcceptDataLoss gives a deployment that has lost a marker a new id, and new markers.
func (c *Client) AcceptDataLoss(ctx context.Context) error {
	keys := c.bucketMarkers()
	markers, _, err := c.readMarkers(ctx, keys)
	if err == nil && slices.ContainsFunc(markers, func(m marker) bool { return m.id == "" || m.id != markers[0].id }) {
		_, err = c.onEach(ctx, setInMarker, keys, "id", rand.Text(), "complete", 1, "others", "")
	}
	return err
}

var forgetReplicas = Repeatable(`return {redis.call('HDEL', KEYS[1], 'replicas')}`)

// ForgetMissingReplicas ends every process's wait for the replicas that are not connected.
func (c *Client) ForgetMissingReplicas(ctx context.Context) error {
	markers, _, err := c.readMarkers(ctx, c.bucketMarkers())
	if err != nil {
		return err
	}
	keys := make([]string, len(markers))
	for i, m := range markers {
		keys[i] = m.key
	}
	_, err = c.onEach(ctx, forgetReplicas, keys)
	return err
}
