-- KEYS: record. ARGV: ticket, deadline.
-- A rival migration, or a save since the record was read, has listed it already.
local was = redis.call('HMGET', KEYS[1], 'sessionId', 'revision', 'listing')
if not was[1] or was[2] or was[3] then
  return {0}
end
if tonumber(now()) > tonumber(ARGV[2]) then
  return redis.error_reply('the migration stalled: run it again')
end
redis.call('HSET', KEYS[1], 'listing', ARGV[1], 'updatedAt', now())
return {1}
