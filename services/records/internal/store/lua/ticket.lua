-- The scripts of redis_tickets.go start with this. Their KEYS are:
--   lists    sorted set of "<prefix><session>", in text order
--   tickets  hash of a session to its tickets, a line for each: "<stamp> <revision> <prefix> <prefix>..."
local lists, tickets = unpack(KEYS)
local session = arg()

local held = {}
for ticket in (redis.call('HGET', tickets, session) or ''):gmatch('[^\n]+') do
  held[#held + 1] = ticket
end

local function prefixes(ticket)
  return ticket:match('^%S+ %S+(.*)'):gmatch('%S+')
end

