-- The last three keys come only with values.
local record, messages, values, order, expiry = unpack(KEYS)
local ticket, deadline, terms, stored, expected, revision = arg(), arg(), arg(), arg(), arg(), arg()
local keep, drop = tonumber(arg()), tonumber(arg())

-- Of two saves from one load only the first applies, so a new fence stops a write that is on its way.
local was = redis.call('HMGET', record, 'sessionId', 'revision', 'listing')
if (was[1] and '1' or '0') ~= stored or (was[2] or '0') ~= expected then
  return {'conflict', ''}
end

local replaced = ''
if ticket ~= '' and tonumber(now()) > tonumber(deadline) then
  return {'conflict', ''}
elseif ticket ~= '' or terms == '' then
  replaced = was[3] or ''
  redis.call('HSET', record, 'listing', ticket)
elseif (was[3] or ''):match(' .*') ~= terms then
  return {'unlisted', ''}
end

redis.call('HSET', record, 'revision', revision)
setFields(record)
if keep == 0 and drop > 0 then
  redis.call('UNLINK', messages)
else
  for seq = keep + 1, keep + drop do
    redis.call('HDEL', messages, seq, seq .. ':body')
  end
end
for _ = 1, tonumber(arg()) do
  local seq = arg()
  redis.call('HSET', messages, seq, arg(), seq .. ':body', arg())
end
for _ = 1, values and tonumber(arg()) or 0 do
  local group, name, position, expiresAt, body = arg(), arg(), arg(), arg(), arg()
  local old = redis.call('HGET', values, group .. name)
  if old then
    redis.call('ZREM', order, group .. old:sub(1, #position) .. name)
    redis.call('ZREM', expiry, group .. name)
  end
  redis.call('HSET', values, group .. name, position .. body)
  redis.call('ZADD', order, 0, group .. position .. name)
  if expiresAt ~= '' then
    redis.call('ZADD', expiry, expiresAt, group .. name)
  end
end
return {'saved', replaced}
