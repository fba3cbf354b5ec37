local seq, expiredKey, succeeded = arg(), arg(), arg()
local entry = redis.call('HMGET', entries, seq .. ':state', seq .. ':key', seq .. ':size')
-- It may have expired or been erased since it was chosen.
if redis.call('ZREM', expiry, seq .. session) == 0 or not entry[1] then
  return {}
end
redis.call('HDEL', entries, 'key:' .. entry[2])
redis.call('HSET', entries, 'key:' .. expiredKey, seq, seq .. ':key', expiredKey)
if entry[1] == succeeded then
  local texts = redis.call('HSTRLEN', entries, seq .. ':input') + redis.call('HSTRLEN', entries, seq .. ':result')
  redis.call('HSET', entries, seq .. ':size', entry[3] - texts)
  redis.call('HDEL', entries, seq .. ':input', seq .. ':result')
end
return {}
