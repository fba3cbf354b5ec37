-- KEYS: task, meta.
-- Returns the ticket that is no longer in use, and whether the task was stored.
local document, revision, ticket, deadline, ifAbsent = arg(), arg(), arg(), arg(), arg()
if tonumber(now()) > tonumber(deadline) then
  return redis.error_reply('the write stalled for too long')
end
if ifAbsent == '1' and redis.call('EXISTS', KEYS[1]) == 1 then
  return {ticket, 0}
end
local replaced = redis.call('HGET', KEYS[2], 'listing')
redis.call('SET', KEYS[1], document)
redis.call('HSET', KEYS[2], 'revision', revision, 'listing', ticket)
return {replaced, 1}
