package store

import (
	"context"
	"strings"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

var (
	redisLoadWithValue = redisdb.Repeatable(redisdb.Source(luaFiles, "value", "load") + `return append(loaded, read(ARGV[3], ARGV[4]))`)
	redisValues        = redisdb.Repeatable(redisdb.Source(luaFiles, "value", "values"))
	redisValuesByName  = redisdb.Repeatable(redisdb.Source(luaFiles, "value", "values_by_name"))
	redisStatValues    = redisdb.Repeatable(redisdb.Source(luaFiles, "value", "stat_values"))
	redisNextGroup     = redisdb.Repeatable(redisdb.Source(luaFiles, "value") + `return {nextGroup(ARGV[1]) or ''}`)
	redisEraseValues   = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "value", "erase_values"))
)

// redisGroupEnd ends a group wherever a script has one. lua/value.lua describes the keys.
const redisGroupEnd = "\x00"

func (s redisStore) valueKeys(key string) []string {
	record := s.record(key)
	return []string{
		s.db.Beside(record, "session:values", key), s.db.Beside(record, "session:value-order", key),
		s.db.Beside(record, "session:value-expiry", key), s.db.Beside(record, "session:value-names", key),
	}
}

func (s redisStore) recordAndValues(key string) []string {
	return append([]string{s.record(key)}, s.valueKeys(key)...)
}

func appendRedisValues(args []any, u Update) []any {
	args = append(args, len(u.Removed))
	for _, v := range u.Removed {
		args = append(args, v.Group+redisGroupEnd, v.Name)
	}
	args = append(args, len(u.Values))
	for _, v := range u.Values {
		args = append(args, v.Group+redisGroupEnd, v.Name, redisdb.Ordered(v.Position), redisdb.Time(v.ExpiresAt), v.Body)
	}
	return args
}

func (s redisStore) LoadWithValue(ctx context.Context, key, group, name string) (Snapshot, *Value, error) {
	reply := s.db.Run(ctx, redisLoadWithValue, s.recordAndValues(key), bool(Brief), true, group+redisGroupEnd, name)
	found, _, err := scanRedis(key, reply)
	if err != nil {
		return found, nil, err
	}
	v := Value{Group: group, Name: name}
	if err := reply.Scan(&v.Position, &v.ExpiresAt, &v.Body); err != nil || v.Position == 0 {
		return found, nil, err
	}
	return found, &v, nil
}

func (s redisStore) Values(ctx context.Context, key string, q ValueQuery) (values []Value, more bool, err error) {
	reply := s.db.Run(ctx, redisValues, s.recordAndValues(key), q.Group+redisGroupEnd, redisdb.Ordered(max(q.AfterPosition, 0)), q.Limit, q.MaxBytes)
	return scanRedisValues(reply, q.Group)
}

func (s redisStore) ValuesByName(ctx context.Context, key string, q NameQuery) (values []Value, more bool, err error) {
	from, to := q.Range()
	reply := s.db.Run(ctx, redisValuesByName, s.recordAndValues(key),
		q.Group+redisGroupEnd, from, to, q.Reverse, redisdb.Ordered(max(q.AfterPosition, 0)), q.Limit, q.MaxBytes)
	return scanRedisValues(reply, q.Group)
}

func (s redisStore) StatValues(ctx context.Context, key, group string, names []string) (map[string]ValueStat, error) {
	args := []any{group + redisGroupEnd}
	for _, name := range names {
		args = append(args, name)
	}
	reply, stats := s.db.Run(ctx, redisStatValues, s.recordAndValues(key), args...), map[string]ValueStat{}
	for reply.More() {
		var name string
		var stat ValueStat
		if reply.Scan(&name, &stat.Position, &stat.Size) == nil {
			stats[name] = stat
		}
	}
	return stats, reply.Err()
}

func scanRedisValues(reply *redisdb.Reply, group string) (values []Value, more bool, err error) {
	for err = reply.Scan(&more); reply.More(); {
		v := Value{Group: group}
		err = reply.Scan(&v.Name, &v.Position, &v.ExpiresAt, &v.Body)
		values = append(values, v)
	}
	return values, more, err
}

func (s redisStore) NextGroup(ctx context.Context, key, after string) (group string, err error) {
	err = s.db.Run(ctx, redisNextGroup, s.recordAndValues(key), after+redisGroupEnd).Scan(&group)
	return strings.TrimSuffix(group, redisGroupEnd), err
}

func (s redisStore) EraseValues(ctx context.Context, key string, throughPosition int64) (more bool, err error) {
	err = s.db.Run(ctx, redisEraseValues, s.recordAndValues(key), redisdb.Ordered(throughPosition), eraseBatch).Scan(&more)
	return more, err
}
