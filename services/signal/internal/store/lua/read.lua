-- KEYS: events, bodies. The bodies are apart so that only those wanted are ever copied.
local from, through, maxBytes, withBodies, turn = arg(), arg(), tonumber(arg()), arg() == '1', arg()
local offsetAt, turnAt = 2, 10

local events = redis.call('XRANGE', KEYS[1], from, through)
local count = 0
while count < #events and events[count + 1][2][offsetAt] - events[1][2][offsetAt] < maxBytes do
  count = count + 1
end
local bodies = withBodies and count > 0 and redis.call('XRANGE', KEYS[2], from, through, 'COUNT', count)

local read = {}
for i = 1, count do
  local id, fields = events[i][1], events[i][2]
  read[#read + 1] = id:sub(1, -3)
  for value = 2, #fields, 2 do
    read[#read + 1] = fields[value]
  end
  if bodies and (not bodies[i] or bodies[i][1] ~= id) then
    return redis.error_reply('the body of event ' .. id .. ' is missing')
  end
  read[#read + 1] = bodies and (turn == '' or turn == fields[turnAt]) and bodies[i][2][2] or ''
end
return read
