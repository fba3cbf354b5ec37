-- KEYS: a sorted set. ARGV: entry, and for a set of times, the microseconds until it is due.
return {redis.call('ZADD', KEYS[1], ARGV[2] and plus(now(), ARGV[2]) or 0, ARGV[1])}
