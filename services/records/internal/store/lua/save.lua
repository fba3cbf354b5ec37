-- The last four keys come only with changes to values. value.lua describes them.
local record, messages, values, order, expiry, names = unpack(KEYS)
local ticket, deadline, terms, stored, expected, revision = arg(), arg(), arg(), arg(), arg(), arg()
local keep, drop = tonumber(arg()), tonumber(arg())

-- Of two saves from one load only the first applies, so a new fence stops a write that is on its way.
local was = redis.call('HMGET', record, 'sessionId', 'revision', 'listing')
if (was[1] and '1' or '0') ~= stored or (was[2] or '0') ~= expected then
  return {'conflict', ''}
end

local replaced = ''
if deadline ~= '' and tonumber(now()) > tonumber(deadline) then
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
if not values then
  return {'saved', replaced}
end

-- unlist leaves only the value's body.
local function unlist(group, name)
  local old = redis.call('HGET', values, group .. name)
  if old then
    local position = old:sub(1, 19)
    redis.call('ZREM', order, group .. position .. name)
    redis.call('ZREM', names, group .. name .. '\0' .. position)
    redis.call('ZREM', expiry, group .. name)
  end
end
for _ = 1, tonumber(arg()) do
  local group, name = arg(), arg()
  unlist(group, name)
  redis.call('HDEL', values, group .. name)
end
for _ = 1, tonumber(arg()) do
  local group, name, position, expiresAt, body = arg(), arg(), arg(), arg(), arg()
  unlist(group, name)
  redis.call('HSET', values, group .. name, position .. body)
  redis.call('ZADD', order, 0, group .. position .. name)
  redis.call('ZADD', names, 0, group .. name .. '\0' .. position)
  if expiresAt ~= '' then
    redis.call('ZADD', expiry, expiresAt, group .. name)
  end
end
return {'saved', replaced}
