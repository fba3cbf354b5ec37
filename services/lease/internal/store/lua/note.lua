-- KEYS: the holder's sessions. ARGV: session, milliseconds to remember it for.
local time = math.floor(now() / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', time)
redis.call('ZADD', KEYS[1], 'GT', time + ARGV[2], ARGV[1])
redis.call('PEXPIREAT', KEYS[1], plus(redis.call('ZRANGE', KEYS[1], -1, -1, 'WITHSCORES')[2], 0))
return {}
