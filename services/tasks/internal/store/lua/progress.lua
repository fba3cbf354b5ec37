-- KEYS: task, meta.
-- The revision keeps the reaper from ending a task whose heartbeat has just
-- arrived, and a late heartbeat from reviving a task that has just ended.
local expected, revision, document = arg(), arg(), arg()
if redis.call('EXISTS', KEYS[1]) == 0 or (redis.call('HGET', KEYS[2], 'revision') or '0') ~= expected then
  return {0}
end
redis.call('SET', KEYS[1], document)
redis.call('HSET', KEYS[2], 'revision', revision)
return {1}
