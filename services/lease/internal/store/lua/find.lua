-- KEYS: lock.
local lock = redis.call('GET', KEYS[1])
if not lock then
  return {}
end
return {lock, redis.call('PEXPIRETIME', KEYS[1]), redis.call('PTTL', KEYS[1])}
