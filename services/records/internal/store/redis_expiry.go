package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

// No script can change both a session and the set of all sessions' expiries, which is in another Cluster slot. So a
// save first announces its times there, as "<time> <revision that it loaded> <session>". While the record still has that
// revision, the save may be on its way, and an announcement that falls due is postponed. After that it can be dropped.
const redisPostponement = time.Minute

var (
	redisAnnounce      = redisdb.Once(`return {redis.call('ZADD', KEYS[1], ARGV[1], ARGV[2])}`)
	redisPostpone      = redisdb.Repeatable(`return {redis.call('ZADD', KEYS[1], 'XX', ARGV[1], ARGV[2])}`)
	redisDrop          = redisdb.Repeatable(`return {redis.call('ZREM', KEYS[1], ARGV[1])}`)
	redisRemoveExpired = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "value", "remove_expired"))
)

func (s redisStore) expiring(bucket redisdb.Bucket) string {
	return s.db.BucketKey("session:expiring", bucket)
}

func (s redisStore) announcementsOf(key string) []string {
	return []string{s.expiring(redisdb.BucketOf(key))}
}

func (s redisStore) announceExpiries(ctx context.Context, u Update) error {
	announced := map[string]bool{"": true}
	for _, v := range u.Values {
		at := redisdb.Time(v.ExpiresAt)
		if announced[at] {
			continue
		}
		announced[at] = true
		announcement := fmt.Sprintf("%s %d %s", at, u.Row.Revision, u.Row.Key)
		if err := s.db.Run(ctx, redisAnnounce, s.announcementsOf(u.Row.Key), at, announcement).Err(); err != nil {
			return err
		}
	}
	return nil
}

func splitAnnouncement(announcement string) (at, revision, key string) {
	at, rest, _ := strings.Cut(announcement, " ")
	revision, key, _ = strings.Cut(rest, " ")
	return at, revision, key
}

func (s redisStore) RemoveExpired(ctx context.Context, limit int) (total int, err error) {
	for total < limit {
		due, err := s.db.Oldest(ctx, s.expiring, 0, limit-total)
		if err != nil || len(due) == 0 {
			return total, err
		}
		removed, err := s.removeAnnounced(ctx, due)
		if total += removed; err != nil {
			return total, err
		}
	}
	return total, nil
}

// removeAnnounced removes at most one group for each announcement.
func (s redisStore) removeAnnounced(ctx context.Context, due []redisdb.Due) (removed int, err error) {
	calls := make([]redisdb.Call, len(due))
	for i, d := range due {
		at, revision, key := splitAnnouncement(d.Member)
		calls[i] = redisdb.Call{Keys: s.recordAndValues(key), Args: []any{at, revision}}
	}
	replies, err := s.db.RunEach(ctx, redisRemoveExpired, calls)
	if err != nil {
		return 0, err
	}
	var drop, postpone []redisdb.Call
	for i, d := range due {
		var count int
		var fate string
		if err := replies[i].Scan(&count, &fate); err != nil {
			return removed, err
		}
		removed += count
		switch _, _, key := splitAnnouncement(d.Member); fate {
		case "drop":
			drop = append(drop, redisdb.Call{Keys: s.announcementsOf(key), Args: []any{d.Member}})
		case "postpone":
			postpone = append(postpone, redisdb.Call{Keys: s.announcementsOf(key), Args: []any{redisdb.Time(d.Now.Add(redisPostponement)), d.Member}})
		}
	}
	if _, err := s.db.RunEach(ctx, redisDrop, drop); err != nil {
		return removed, err
	}
	_, err = s.db.RunEach(ctx, redisPostpone, postpone)
	return removed, err
}
