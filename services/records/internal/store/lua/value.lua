-- The scripts of values start with this. Their KEYS are the record and these four, where a group ends with a NUL,
-- and a position has 19 digits:
--   values  hash of "<group><name>" to "<position><body>"
--   order   sorted set of "<group><position><name>", in text order
--   expiry  sorted set of "<group><name>", by time, for those that expire
--   names   sorted set of "<group><name>\0<position>", in text order
local record, values, order, expiry, names = unpack(KEYS)
local digits = 19

local function groupOf(member)
  return member:sub(1, (member:find('\0', 1, true)))
end

local function nameOf(group, member)
  return member:sub(#group + digits + 1)
end

-- No name has the byte 255, since it is UTF-8.
local function members(group, afterPosition, throughPosition, limit)
  return redis.call('ZRANGE', order, '(' .. group .. afterPosition .. '\255', '(' .. group .. throughPosition .. '\255', 'BYLEX', 'LIMIT', 0, limit)
end

local function nextGroup(after)
  local member = redis.call('ZRANGE', order, '(' .. after .. '\255', '+', 'BYLEX', 'LIMIT', 0, 1)[1]
  return member and groupOf(member)
end

-- read returns a value's position, expiry and body, which are empty if there is none.
local function read(group, name)
  local stored = redis.call('HGET', values, group .. name)
  if not stored then
    return {'', '', ''}
  end
  local expiresAt = redis.call('ZSCORE', expiry, group .. name)
  return {stored:sub(1, digits), expiresAt and plus(expiresAt, 0) or '', stored:sub(digits + 1)}
end

-- remove counts the values that it removes.
local function remove(group, throughPosition, limit)
  local chosen = members(group, string.rep('0', digits), throughPosition, limit)
  for _, member in ipairs(chosen) do
    local field = group .. nameOf(group, member)
    redis.call('HDEL', values, field)
    redis.call('ZREM', order, member)
    redis.call('ZREM', expiry, field)
    redis.call('ZREM', names, field .. '\0' .. member:sub(#group + 1, #group + digits))
  end
  return #chosen
end

