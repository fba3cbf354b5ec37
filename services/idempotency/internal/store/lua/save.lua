local expected, revision, headState, isUnfinished, yieldAsked, firstSeq = arg(), arg(), arg(), arg(), arg(), arg()
local seq, state, size, detail, result, expiresAt, key, input = arg(), arg(), arg(), arg(), arg(), arg(), arg(), arg()

-- The entry is written only if the head is, so two turns cannot take one key or both start.
if (redis.call('HGET', head, 'revision') or '0') ~= expected then
  return {0}
end
redis.call('HSET', head, 'revision', revision, 'state', headState, 'yieldAsked', yieldAsked, 'firstSeq', firstSeq)
if isUnfinished == '1' then
  redis.call('ZADD', unfinished, 'NX', now(), session)
else
  redis.call('ZREM', unfinished, session)
end

if not seq then
  return {1}
end
local formerState = redis.call('HGET', entries, seq .. ':state')
if key then
  redis.call('HSET', entries, 'key:' .. key, seq, seq .. ':key', key, seq .. ':input', input)
elseif formerState then
  redis.call('ZREM', order, formerState .. ':' .. seq)
else
  return {1} -- Erased since it was loaded, which does not change the head. It must not come back.
end
redis.call('HSET', entries, seq .. ':state', state, seq .. ':size', size, seq .. ':detail', detail, seq .. ':result', result)
redis.call('ZADD', order, 0, '0:' .. seq, 0, state .. ':' .. seq)
if expiresAt ~= '' then
  redis.call('ZADD', expiry, expiresAt, seq .. session)
end
return {1}
