-- KEYS: lock, lease. The lock is "<holder>:<token>". The lease is a hash that repeats it, and outlives its expiry.
-- A lock of stored format 1 has no such hash.
local lock = redis.call('GET', KEYS[1])
local value, worker, entry = unpack(redis.call('HMGET', KEYS[2], 'lock', 'worker', 'entry'))
-- A worker's lock has no expiry. If its hash has been deleted, nothing would ever end it, so it counts as deleted too.
if lock and not value and redis.call('PTTL', KEYS[1]) == -1 then
  lock = false
end
value, worker, entry = lock or value, worker or '', entry or ''
local holder, token = (value or ''):match('^(.*):(%d+)$')

-- A lock is live in the millisecond of its expiry too, so one that exists has at least that much left.
local function describe()
  local expiresAt, remaining = now(), 0
  if lock and worker == '' then
    expiresAt, remaining = plus(redis.call('PEXPIRETIME', KEYS[1]) * 1000, 0), math.max(redis.call('PTTL', KEYS[1]), 1)
  end
  return {holder, token, worker, entry, expiresAt, plus(expiresAt, -1000 * remaining)}
end

