package store

import (
	"context"
	"strings"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

var (
	redisLoadWithValue = redisdb.Repeatable(redisdb.Source(luaFiles, "value", "load") + `return append(loaded, read(ARGV[3], ARGV[4]))`)
	redisValues        = redisdb.Repeatable(redisdb.Source(luaFiles, "value", "values"))
	redisNextGroup     = redisdb.Repeatable(redisdb.Source(luaFiles, "value") + `return {nextGroup(ARGV[1]) or ''}`)
	redisEraseValues   = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "value", "erase_values"))
)

// redisGroupEnd ends a group wherever a script has one. lua/value.lua describes the keys.
const redisGroupEnd = "\x00"

func (s redisStore) valueKeys(key string) []string {
	record := s.record(key)
	return []string{
		s.db.Beside(record, "session:values", key), s.db.Beside(record, "session:value-order", key), s.db.Beside(record, "session:value-expiry", key),
	}
}

func (s redisStore) recordAndValues(key string) []string {
	return append([]string{s.record(key)}, s.valueKeys(key)...)
}

func appendRedisValues(args []any, values []Value) []any {
	args = append(args, len(values))
	for _, v := range values {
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
	for err = reply.Scan(&more); reply.More(); {
		v := Value{Group: q.Group}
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
