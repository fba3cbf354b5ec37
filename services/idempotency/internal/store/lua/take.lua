-- KEYS: a bucket's sessions, by time. ARGV: how many microseconds ago that must be, how many ahead to move it, limit.
-- Moving them as they are read sends rivals to different sessions.
local time = now()
local sessions = redis.call('ZRANGE', KEYS[1], '-inf', plus(time, -ARGV[1]), 'BYSCORE', 'LIMIT', 0, ARGV[3])
for _, session in ipairs(sessions) do
  redis.call('ZADD', KEYS[1], plus(time, ARGV[2]), session)
end
return sessions
