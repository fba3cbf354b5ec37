-- events has each chunk without its body, under the id "<last seq>-0". The bodies are apart so that only those wanted are copied.
-- turns and spans list the runs of neighbouring chunks of one turn, as "<turn>\0<last seq><first seq>".
local head, events, bodies, turns, spans = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]

local function ordered(seq)
  return string.format('%019.0f', seq)
end

local function loadHead()
  return redis.call('HMGET', head, 'revision', 'releasedAt', 'state', 'runKey', 'runBase', 'runNext', 'keptSize',
    'tailFirst', 'tailLast', 'generation', 'turnId', 'attempt', 'tailOffset', 'tailSize', 'lastEventAt', 'tail')
end

local function removeSpan(span)
  redis.call('ZREM', turns, span)
  redis.call('ZREM', spans, span)
end

local function addChunk(first, last, generation, kind, turn, attempt, offset, size, releases, createdAt, body)
  redis.call('XADD', events, last .. '-0', 'offset', offset, 'size', size, 'generation', generation, 'kind', kind,
    'turnId', turn, 'attempt', attempt, 'releases', releases, 'createdAt', createdAt, 'first', first)
  redis.call('XADD', bodies, last .. '-0', 'body', body)

  local previous = redis.call('ZRANGE', spans, -1, -1)[1]
  if previous and previous:sub(1, -40) == turn then
    first = previous:sub(-19)
    removeSpan(previous)
  end
  local span = turn .. '\0' .. ordered(last) .. ordered(first)
  redis.call('ZADD', turns, 0, span)
  redis.call('ZADD', spans, last, span)
end

