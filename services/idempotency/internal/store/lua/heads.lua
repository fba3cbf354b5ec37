-- KEYS: heads in one bucket. ARGV: the session of each.
local found = {}
for i, session in ipairs(ARGV) do
  local state = redis.call('HGET', KEYS[i], 'state')
  if state then
    append(found, {session, state})
  end
end
return found
