-- KEYS: a bucket's unfinished sessions, then heads in that bucket. ARGV: the session of each head.
local found = {}
for i, session in ipairs(ARGV) do
  local head = KEYS[i + 1]
  if redis.call('ZSCORE', KEYS[1], session) or redis.call('HGET', head, 'yieldAsked') == '1' then
    append(found, {session, redis.call('HGET', head, 'state')})
  end
end
return found
