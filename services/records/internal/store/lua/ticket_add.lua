-- Returns the new ticket, and then those that were there before. A ~ in the ticket stands for the time.
local ticket = arg():gsub('^~', now())
for _, other in ipairs(held) do
  if other == ticket then
    return {ticket}
  end
end
for prefix in prefixes(ticket) do
  redis.call('ZADD', lists, 0, prefix .. session)
end
redis.call('HSET', tickets, session, table.concat(append({ticket}, held), '\n'))
return append({ticket}, held)
