-- KEYS: the worker, its bucket's worker expiry, its entries. ARGV: worker key, microseconds.
local time = now()
local expiresAt, expired = unpack(redis.call('HMGET', KEYS[1], 'expiresAt', 'expired'))
local live = expiresAt and not expired and tonumber(expiresAt) > tonumber(time)

local function expireAt(at)
  redis.call('HSET', KEYS[1], 'expiresAt', at)
  redis.call('ZADD', KEYS[2], at, ARGV[1])
end

