-- KEYS[3]: counter. ARGV: holder, worker, entry, milliseconds, and the holder, token and worker of the lease to replace.
-- One script tests, counts and sets, so the winner's token is the highest.
if lock and not (holder == ARGV[5] and token == ARGV[6] and worker == ARGV[7]) then
  return {}
end
redis.call('INCR', KEYS[3])
holder, token, worker, entry = ARGV[1], redis.call('GET', KEYS[3]), ARGV[2], ARGV[3]
lock = holder .. ':' .. token
if worker == '' then
  redis.call('SET', KEYS[1], lock, 'PX', ARGV[4])
else
  redis.call('SET', KEYS[1], lock)
end
redis.call('HSET', KEYS[2], 'lock', lock, 'worker', worker, 'entry', entry)
return describe()
