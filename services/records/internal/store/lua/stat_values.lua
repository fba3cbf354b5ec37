-- Returns the name, position and size of each value that is there.
local group, found = arg(), {}
for name in arg do
  local member = redis.call('ZRANGE', names, '[' .. group .. name .. '\0', '(' .. group .. name .. '\1', 'BYLEX', 'LIMIT', 0, 1)[1]
  if member then
    append(found, {name, member:sub(-digits), redis.call('HSTRLEN', values, group .. name) - digits})
  end
end
return found
