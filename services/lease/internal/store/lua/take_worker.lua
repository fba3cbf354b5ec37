-- Testing the time again gives the worker to one of the takers that saw it.
local due = redis.call('ZSCORE', KEYS[2], ARGV[1])
if not due or tonumber(due) > tonumber(time) then
  return {0}
end
redis.call('HSET', KEYS[1], 'expired', 1)
redis.call('ZADD', KEYS[2], plus(time, ARGV[2]), ARGV[1])
return {1}
