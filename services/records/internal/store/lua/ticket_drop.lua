-- Removes the tickets that are named, and the entries that no other ticket needs.
local goes, kept, needed = {}, {}, {}
for ticket in arg do
  goes[ticket] = true
end
for _, ticket in ipairs(held) do
  if not goes[ticket] then
    kept[#kept + 1] = ticket
    for prefix in prefixes(ticket) do
      needed[prefix] = true
    end
  end
end
if #kept == #held then
  return {}
end
for _, ticket in ipairs(held) do
  for prefix in prefixes(ticket) do
    if not needed[prefix] then
      redis.call('ZREM', lists, prefix .. session)
    end
  end
end
if #kept == 0 then
  redis.call('HDEL', tickets, session)
else
  redis.call('HSET', tickets, session, table.concat(kept, '\n'))
end
return {}
