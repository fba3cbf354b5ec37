-- KEYS: head, ready, queue, turns. ARGV: session.
-- A mailbox had a ready time while it had items. One that was held is ready now.
local readyAt, queuedAt = unpack(redis.call('HMGET', KEYS[1], 'readyAt', 'queuedAt'))
if readyAt and not queuedAt then
  readyAt = plus(math.min(readyAt, now()), 0)
  redis.call('HSET', KEYS[1], 'queuedAt', readyAt, 'readyAt', readyAt)
  redis.call('ZADD', KEYS[2], readyAt, ARGV[1])
end
redis.call('HDEL', KEYS[1], 'itemCount', 'fence', 'released', 'hiddenUntil')
redis.call('UNLINK', KEYS[3], KEYS[4])
return {}
