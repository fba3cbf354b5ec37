-- KEYS: a bucket's places. ARGV: from, before, how many to read of each list, then the lists.
-- After each place comes whether its list may have more that were not read.
local from, before, limit = ARGV[1], ARGV[2], tonumber(ARGV[3])
local found = {}
for i = 4, #ARGV do
  local list = ARGV[i] .. ':'
  for n, member in ipairs(redis.call('ZRANGE', KEYS[1], '(' .. list .. before, '[' .. list .. from, 'BYLEX', 'REV', 'LIMIT', 0, limit)) do
    append(found, {member:sub(#list + 1), n == limit and 1 or 0})
  end
end
return found
