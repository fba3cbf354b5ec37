local expected, revision, headState, isUnfinished, yieldAsked, firstSeq, dueAt = arg(), arg(), arg(), arg(), arg(), arg(), arg()

-- The entries are written only if the head is, so two turns cannot take one key or both start.
if (redis.call('HGET', head, 'revision') or '0') ~= expected then
  return {0}
end
redis.call('HSET', head, 'revision', revision, 'state', headState, 'yieldAsked', yieldAsked, 'firstSeq', firstSeq)
if isUnfinished == '1' then
  redis.call('ZADD', unfinished, 'NX', now(), session)
else
  redis.call('ZREM', unfinished, session)
end
if dueAt ~= '' then
  redis.call('ZADD', due, dueAt, session)
else
  redis.call('ZREM', due, session)
end

local function saveEntry(isNew, seq, state, size, detail, hasResult, result, expiresAt, listed)
  local formerState, formerListed = unpack(redis.call('HMGET', entries, seq .. ':state', seq .. ':listed'))
  if isNew == '1' then
    local key, input = arg(), arg()
    redis.call('HSET', entries, 'key:' .. key, seq, seq .. ':key', key, seq .. ':input', input)
  elseif formerState then
    redis.call('ZREM', order, formerState .. ':' .. seq)
  else
    return -- Erased since it was loaded, which does not change the head. It must not come back.
  end
  if hasResult == '1' then
    redis.call('HSET', entries, seq .. ':state', state, seq .. ':listed', listed, seq .. ':detail', detail, seq .. ':size', size, seq .. ':result', result)
  else
    redis.call('HSET', entries, seq .. ':state', state, seq .. ':listed', listed, seq .. ':detail', detail)
  end
  redis.call('ZADD', order, 0, '0:' .. seq, 0, state .. ':' .. seq)
  redis.call('ZADD', places, 0, listed)
  if formerListed and formerListed ~= listed then
    redis.call('ZREM', places, formerListed)
  end
  if expiresAt ~= '' then
    redis.call('ZADD', expiry, expiresAt, seq .. session)
  end
end

for _ = 1, tonumber(arg()) do
  saveEntry(arg(), arg(), arg(), arg(), arg(), arg(), arg(), arg(), arg())
end

-- The remaining arguments are webhooks, and then the last three keys are those of webhooks.lua.
for key in arg do
  redis.call('HSET', KEYS[#KEYS - 2], key, arg())
  redis.call('ZADD', KEYS[#KEYS - 1], arg(), key)
  redis.call('ZADD', KEYS[#KEYS], arg(), key)
end
return {1}
