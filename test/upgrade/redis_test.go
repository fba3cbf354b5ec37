package upgrade

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// The hash tags in some keys depend on the key prefix, so a dump cannot move to a fresh prefix on the shared server.
func privateRedis(t testing.TB) string { return testdb.StartRedis(t, testdb.RedisSingle).URL() }

func loadRedis(t *testing.T, store, dump string) {
	db := open(t, store).Redis
	for line := range strings.Lines(dump) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		command := []any{verb}
		for rest != "" {
			quoted, err := strconv.QuotedPrefix(rest)
			require.NoError(t, err, line)
			argument, err := strconv.Unquote(quoted)
			require.NoError(t, err, line)
			command, rest = append(command, argument), strings.TrimSpace(rest[len(quoted):])
		}
		require.NoError(t, db.Do(t.Context(), command...).Err(), line)
	}
}

// dumpRedis writes a command on each line, with its arguments quoted as in Go.
func dumpRedis(t *testing.T, store string) string {
	ctx, db := t.Context(), open(t, store).Redis
	var dump strings.Builder
	write := func(verb string, arguments ...string) {
		dump.WriteString(verb)
		for _, argument := range arguments {
			fmt.Fprintf(&dump, " %q", argument)
		}
		dump.WriteString("\n")
	}

	for _, key := range slices.Sorted(slices.Values(must(db.Keys(ctx, "*").Result()))) {
		switch kind := must(db.Type(ctx, key).Result()); kind {
		case "none": // It has just expired.
		case "string":
			write("SET", key, must(db.Get(ctx, key).Result()))
		case "hash":
			write("HSET", append([]string{key}, pairs(must(db.HGetAll(ctx, key).Result()))...)...)
		case "zset":
			arguments := []string{key}
			for _, z := range must(db.ZRangeWithScores(ctx, key, 0, -1).Result()) {
				arguments = append(arguments, strconv.FormatFloat(z.Score, 'f', -1, 64), fmt.Sprint(z.Member))
			}
			write("ZADD", arguments...)
		case "stream":
			// The driver's XRange would lose the order of the fields, which the scripts rely on.
			for _, item := range must(db.Do(ctx, "XRANGE", key, "-", "+").Slice()) {
				entry := item.([]any)
				arguments := []string{key, entry[0].(string)}
				for _, field := range entry[1].([]any) {
					arguments = append(arguments, field.(string))
				}
				write("XADD", arguments...)
			}
		default:
			t.Fatalf("%q is a %s, which cannot be dumped yet", key, kind)
		}
		// The time is absolute, so loading drops the key just as the years would have.
		if at := must(db.Do(ctx, "PEXPIRETIME", key).Int64()); at > 0 {
			write("PEXPIREAT", key, fmt.Sprint(at))
		}
	}
	return dump.String()
}

func pairs(fields map[string]string) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		list = append(list, name, fields[name])
	}
	return list
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
