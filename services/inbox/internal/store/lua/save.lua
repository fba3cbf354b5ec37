local head, queue, turns, wasReady, ready = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local session, expected, clear, readyAt, expiresAtMillis = arg(), arg(), arg(), arg(), arg()

-- Items are written only if the mailbox is, so an Ack that empties it
-- cannot unset the ready time of an item delivered meanwhile.
if (redis.call('HGET', head, 'revision') or '0') ~= expected then
  return {0}
end
setFields(head)

if clear == '1' then
  redis.call('UNLINK', queue, turns)
end
for _ = 1, tonumber(arg()) do
  local turn = arg()
  local member = redis.call('HGET', turns, turn)
  if member then
    redis.call('ZREM', queue, member)
    redis.call('HDEL', turns, turn)
  end
end
for _ = 1, tonumber(arg()) do
  local turn, member = arg(), arg()
  redis.call('ZADD', queue, 0, member)
  redis.call('HSET', turns, turn, member)
end

redis.call('ZREM', wasReady, session)
if readyAt ~= '' then
  redis.call('ZADD', ready, readyAt, session)
end
if expiresAtMillis == '' then
  redis.call('PERSIST', head)
else
  redis.call('PEXPIREAT', head, expiresAtMillis)
end
return {1}
