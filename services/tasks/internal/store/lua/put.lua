-- KEYS: task, meta.
local document, revision, ticket, deadline = arg(), arg(), arg(), arg()
if tonumber(now()) > tonumber(deadline) then
  return redis.error_reply('the write stalled for too long')
end
local replaced = redis.call('HGET', KEYS[2], 'listing')
redis.call('SET', KEYS[1], document)
redis.call('HSET', KEYS[2], 'revision', revision, 'listing', ticket)
return {replaced}
