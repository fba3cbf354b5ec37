-- ARGV[3]: the report.
if not expiresAt then
  expireAt(plus(time, ARGV[2]))
  redis.call('HSET', KEYS[1], 'report', ARGV[3], 'openedAt', time, 'reportedAt', time)
end
return {1}
