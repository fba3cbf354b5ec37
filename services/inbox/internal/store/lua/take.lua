-- KEYS: head, ready. ARGV: session, microseconds to hide it for.
-- Testing the ready time again gives the session to one of the takers that saw it.
local time, readyAt = now(), redis.call('ZSCORE', KEYS[2], ARGV[1])
if not readyAt or tonumber(readyAt) > tonumber(time) then
  return {}
end
if redis.call('EXISTS', KEYS[1]) == 0 then -- Evicted, or removed by hand.
  redis.call('ZREM', KEYS[2], ARGV[1])
  return {}
end
local hiddenUntil = plus(time, ARGV[2])
redis.call('HINCRBY', KEYS[1], 'revision', 1)
redis.call('HSET', KEYS[1], 'hiddenUntil', hiddenUntil, 'readyAt', hiddenUntil)
redis.call('ZADD', KEYS[2], hiddenUntil, ARGV[1])
return redis.call('HMGET', KEYS[1], 'generation')
