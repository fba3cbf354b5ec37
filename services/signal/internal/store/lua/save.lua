local head, events, bodies, turns, spans, due = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5], KEYS[6]
local session, expected, loadedState, releasedAt, state, dropBefore = arg(), arg(), arg(), arg(), arg(), arg()

-- Events are written only by the script that wins the head, so seqs have no hole and no twin.
-- The state is compared too, because a server that has lost writes counts the same revisions again.
local was = redis.call('HMGET', head, 'revision', 'state')
if (was[1] or '0') ~= expected or (was[2] or '') ~= loadedState then
  return {0}
end
redis.call('HINCRBY', head, 'revision', 1)
redis.call('HSET', head, 'releasedAt', releasedAt, 'state', state)
if releasedAt == '' then
  redis.call('ZREM', due, session)
else
  redis.call('ZADD', due, releasedAt, session)
end

-- A span is "<turn>\0<last seq><first seq>", each seq in 19 digits.
local function lastSpan()
  return redis.call('ZRANGE', spans, -1, -1)[1]
end
local function removeSpan(span)
  redis.call('ZREM', turns, span)
  redis.call('ZREM', spans, span)
end

-- A new head also clears what an evicted one has left, which would make XADD fail halfway through.
if expected == '0' or (dropBefore ~= '' and redis.call('ZCOUNT', spans, dropBefore, '+inf') == 0) then
  redis.call('UNLINK', events, bodies, turns, spans)
elseif dropBefore ~= '' then
  redis.call('XTRIM', events, 'MINID', dropBefore)
  redis.call('XTRIM', bodies, 'MINID', dropBefore)
  for _, span in ipairs(redis.call('ZRANGE', spans, '-inf', '(' .. dropBefore, 'BYSCORE')) do
    removeSpan(span)
  end
end

for _ = 1, tonumber(arg()) do
  local turn, first, last = arg(), arg(), arg()
  local previous = lastSpan()
  if previous and previous:sub(1, -40) == turn then
    first = previous:sub(-19)
    removeSpan(previous)
  end
  local span = turn .. '\0' .. last .. first
  redis.call('ZADD', turns, 0, span)
  redis.call('ZADD', spans, last, span)
end

for _ = 1, tonumber(arg()) do
  local id = arg() .. '-0'
  redis.call('XADD', events, id, 'offset', arg(), 'size', arg(), 'generation', arg(), 'kind', arg(),
    'turnId', arg(), 'attempt', arg(), 'releases', arg(), 'createdAt', arg())
  redis.call('XADD', bodies, id, 'body', arg())
end
return {1}
