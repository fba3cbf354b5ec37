-- KEYS: a bucket's unfinished sessions. ARGV: microseconds unchecked, limit.
-- Marking them as they are read sends rival sweepers to different sessions.
local time = now()
local sessions = redis.call('ZRANGE', KEYS[1], '-inf', plus(time, -ARGV[1]), 'BYSCORE', 'LIMIT', 0, ARGV[2])
for _, session in ipairs(sessions) do
  redis.call('ZADD', KEYS[1], time, session)
end
return sessions
