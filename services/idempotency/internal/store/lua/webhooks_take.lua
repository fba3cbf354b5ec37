local hideFor, limit = arg(), arg()
local time, taken = now(), {}
for _, key in ipairs(redis.call('ZRANGE', due, '-inf', time, 'BYSCORE', 'LIMIT', 0, limit)) do
  redis.call('ZADD', due, plus(time, hideFor), key)
  append(taken, {key, redis.call('HGET', bodies, key), plus(time, -redis.call('ZSCORE', created, key))})
end
return taken
