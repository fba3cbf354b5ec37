-- KEYS: lock. ARGV: holder, milliseconds from now. Zero releases the lease.
-- Comparing the holder here keeps a late call from touching the next holder's lease.
local lock = redis.call('GET', KEYS[1])
if not lock or lock:match('^(.*):') ~= ARGV[1] then
  return {0}
end
return {redis.call('PEXPIRE', KEYS[1], ARGV[2])}
