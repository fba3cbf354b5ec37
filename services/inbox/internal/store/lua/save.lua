local head, wasReady, ready = KEYS[1], KEYS[2], KEYS[3]
local session, expected, readyAt, expiresAtMillis = arg(), arg(), arg(), arg()

if (redis.call('HGET', head, 'revision') or '0') ~= expected then
  return {0}
end
setFields(head)

redis.call('ZREM', wasReady, session)
if readyAt ~= '' then
  redis.call('ZADD', ready, readyAt, session)
  redis.call('PERSIST', head)
else
  redis.call('PEXPIREAT', head, expiresAtMillis)
end
return {1}
