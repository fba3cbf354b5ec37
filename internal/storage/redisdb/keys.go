package redisdb

import (
	"strconv"
	"strings"
	"sync"
)

// A script may touch only the keys of one Cluster slot. The layout is the same on every
// topology, so data can move between them. Everything in this file is a stored format.

const slotCount = 16384

// Key returns a name with the deployment's prefix.
func (c *Client) Key(name string) string { return c.prefix + name }

// Beside returns the key name:{tag}:id, which shares the slot of another key. The tag
// comes before the id, so this holds whatever braces the id or the other key has.
func (c *Client) Beside(other, name, id string) string {
	return c.tagged(name, slotOf(other)) + ":" + id
}

// A Bucket is a share of all sessions. Its keys are in one slot, so an index of
// the bucket can change in the same script as one of its sessions.
type Bucket int

// Buckets is how many there are, and so how many primaries bucketed data can spread over.
const Buckets = 16

// BucketOf returns an id's bucket.
func BucketOf(id string) Bucket { return Bucket(crc16(id) % Buckets) }

// BucketKey returns the key name:{tag}. The buckets' slots are evenly spaced, as primaries' ranges usually are.
func (c *Client) BucketKey(name string, bucket Bucket) string {
	const width = slotCount / Buckets
	return c.tagged(name, int(bucket)*width+width/2)
}

// InBucket returns the key name:{tag}:id, in the id's bucket.
func (c *Client) InBucket(name, id string) string { return c.BucketKey(name, BucketOf(id)) + ":" + id }

func (c *Client) tagged(name string, slot int) string {
	return c.prefix + name + ":{" + slotTags()[slot] + "}"
}

// slotTags has, for each slot, the least decimal number that hashes to it.
var slotTags = sync.OnceValue(func() []string {
	tags := make([]string, slotCount)
	for n, missing := 0, slotCount; missing > 0; n++ {
		if tag := strconv.Itoa(n); tags[slotOf(tag)] == "" {
			tags[slotOf(tag)] = tag
			missing--
		}
	}
	return tags
})

// slotOf is CLUSTER KEYSLOT, which the driver does not export.
func slotOf(key string) int {
	_, afterBrace, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(afterBrace, "}"); closed && tag != "" {
		key = tag
	}
	return int(crc16(key) % slotCount)
}

// crc16 is the XMODEM variant.
func crc16(text string) (sum uint16) {
	for i := range len(text) {
		sum ^= uint16(text[i]) << 8
		for range 8 {
			sum = sum<<1 ^ (sum>>15)*0x1021
		}
	}
	return sum
}
