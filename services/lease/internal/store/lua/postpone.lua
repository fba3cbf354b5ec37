-- KEYS: lease expiry. ARGV: entry, the time at which it was due, and microseconds from now. Without those it is removed.
-- Comparing the time gives the entry to one of two takers, and spares one that an Acquire or Extend has set since.
if tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1])) ~= tonumber(ARGV[2]) then
  return {0}
end
if ARGV[3] then
  redis.call('ZADD', KEYS[1], plus(now(), ARGV[3]), ARGV[1])
else
  redis.call('ZREM', KEYS[1], ARGV[1])
end
return {1}
