local shownKey, number, count, size, body, revision = arg(), arg(), arg(), arg(), arg(), arg()
local maxKeptSize, maxTailSize, maxTailBytes = tonumber(arg()), tonumber(arg()), tonumber(arg())
local runKey, runBase, runNext, keptSize, first, last, generation, turn, attempt, offset, tailSize, _, tail = unpack(loadHead(), 4, 16)

local isNext = number == '-1' or number == runNext or (number == '1' and runNext == '0')
if runKey ~= shownKey or not isNext or keptSize + size > maxKeptSize then
  return {0}
end
if number ~= '-1' then
  runBase, runNext = number == '0' and number or runBase, plus(number, count)
end

local time = now()
last, tailSize, tail = plus(last, count), plus(tailSize, size), body .. tail
if tonumber(tailSize) >= maxTailSize or #tail > maxTailBytes then
  addChunk(first, last, generation, 'EVENTS', turn, attempt, offset, tailSize, 0, time, tail)
  first, offset, tailSize, tail = plus(last, 1), plus(offset, tailSize), 0, ''
end
redis.call('HSET', head, 'revision', revision, 'runBase', runBase, 'runNext', runNext, 'keptSize', plus(keptSize, size),
  'tailFirst', first, 'tailLast', last, 'tailOffset', offset, 'tailSize', tailSize, 'lastEventAt', time, 'tail', tail)
return {1}
