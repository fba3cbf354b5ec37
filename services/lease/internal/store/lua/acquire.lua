-- KEYS: lock, counter. ARGV: holder, milliseconds.
-- One script tests, counts and sets, so the winner's token is the highest.
if redis.call('EXISTS', KEYS[1]) == 1 then
  return {}
end
redis.call('INCR', KEYS[2])
local lock = ARGV[1] .. ':' .. redis.call('GET', KEYS[2])
redis.call('SET', KEYS[1], lock, 'PX', ARGV[2])
return {lock, redis.call('PEXPIRETIME', KEYS[1]), ARGV[2]}
