-- KEYS: head, turns. ARGV: turn ids.
local loaded = append({now()}, redis.call('HMGET', KEYS[1],
  'revision', 'generation', 'agentKey', 'itemCount', 'fence', 'released', 'hiddenUntil', 'readyAt', 'expiresAt'))
for _, turn in ipairs(ARGV) do
  if redis.call('HEXISTS', KEYS[2], turn) == 1 then
    append(loaded, {turn})
  end
end
return loaded
