-- Returns the same as values.lua.
local group, from, to, reverse = arg(), arg(), arg(), arg() == '1'
local afterPosition, limit, maxBytes = arg(), tonumber(arg()), tonumber(arg())
local command, cursor, stop = 'ZRANGEBYLEX', '[' .. group .. from, '(' .. group .. to
if reverse then
  command, cursor, stop = 'ZREVRANGEBYLEX', stop, cursor
end
local page, count, start = {0}, 0, 0
repeat
  local batch = redis.call(command, names, cursor, stop, 'LIMIT', 0, limit + 1)
  for _, member in ipairs(batch) do
    cursor = '(' .. member
    if member:sub(-digits) > afterPosition then
      if count == limit or start >= maxBytes then
        page[1] = 1
        return page
      end
      local name = member:sub(#group + 1, -digits - 2)
      append(append(page, {name}), read(group, name))
      count, start = count + 1, start + #page[#page]
    end
  end
until #batch <= limit
return page
