-- ARGV[3]: the report.
if not live then
  if expiresAt then
    redis.call('HSET', KEYS[1], 'expired', 1)
  end
  return {0}
end
expireAt(plus(time, ARGV[2]))
redis.call('HSET', KEYS[1], 'report', ARGV[3], 'reportedAt', time)
return {1}
