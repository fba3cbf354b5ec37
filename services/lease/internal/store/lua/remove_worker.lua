-- A worker that has got an entry meanwhile stays, so that TakeExpired comes back to it.
if redis.call('EXISTS', KEYS[3]) == 1 then
  return {0}
end
redis.call('DEL', KEYS[1])
redis.call('ZREM', KEYS[2], ARGV[1])
return {1}
