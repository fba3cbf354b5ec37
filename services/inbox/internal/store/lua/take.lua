-- KEYS: head, ready. ARGV: session, microseconds to hide it for, revision.
-- Testing the ready time again gives the session to one of the takers that saw it.
local time, readyAt = now(), redis.call('ZSCORE', KEYS[2], ARGV[1])
if not readyAt or tonumber(readyAt) > tonumber(time) then
  return {}
end
if redis.call('EXISTS', KEYS[1]) == 0 then -- Evicted, or removed by hand.
  redis.call('ZREM', KEYS[2], ARGV[1])
  return {}
end
readyAt = plus(time, ARGV[2])
redis.call('HSET', KEYS[1], 'revision', ARGV[3], 'readyAt', readyAt)
redis.call('ZADD', KEYS[2], readyAt, ARGV[1])
return redis.call('HMGET', KEYS[1], 'generation')
