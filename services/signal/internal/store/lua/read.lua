-- It returns the head, the seq that the chunks start at or 0, and the chunks.
local from, turn = arg(), arg()
local maxEvents, maxSize, strict, withBodies = arg(), tonumber(arg()), arg() == '1', arg() == '1'
local tailFirstAt = 8
local offsetAt, sizeAt, turnAt, createdAt, firstAt = 2, 4, 10, 16, 18

local read = loadHead()
if not read[1] or (read[tailFirstAt] and tonumber(from) >= tonumber(read[tailFirstAt])) then
  return append(read, {0})
end
if turn ~= '' then
  local span = redis.call('ZRANGE', turns, '[' .. turn .. '\0' .. ordered(from), '(' .. turn .. '\1', 'BYLEX', 'LIMIT', 0, 1)[1]
  if not span then
    return append(read, {0})
  end
  from = plus(math.max(tonumber(from), tonumber(span:sub(-19))), 0)
end

local function lastOf(chunk)
  return chunk[1]:sub(1, -3)
end
-- An entry of format 1 has one event, and no such field.
local function firstOf(chunk)
  return chunk[2][firstAt] or lastOf(chunk)
end

local start = redis.call('XRANGE', events, from, '+', 'COUNT', 1)[1]
if not start then
  return append(read, {0})
end
append(read, {firstOf(start)})

local chunks, count = redis.call('XRANGE', events, from, plus(lastOf(start), maxEvents - 1)), 0
for i, chunk in ipairs(chunks) do
  if chunk[2][offsetAt] + (strict and chunk[2][sizeAt] or 0) - start[2][offsetAt] >= maxSize then
    break
  end
  count = i
end
local texts = withBodies and count > 0 and redis.call('XRANGE', bodies, from, '+', 'COUNT', count)

for i = 1, count do
  local id, fields = chunks[i][1], chunks[i][2]
  if texts and (not texts[i] or texts[i][1] ~= id) then
    return redis.error_reply('the body of chunk ' .. id .. ' is missing')
  end
  append(read, {firstOf(chunks[i]), lastOf(chunks[i])})
  for value = 2, createdAt, 2 do
    read[#read + 1] = fields[value]
  end
  read[#read + 1] = texts and (turn == '' or turn == fields[turnAt]) and texts[i][2][2] or ''
end
return read
