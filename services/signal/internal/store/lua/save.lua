local due = KEYS[6]
local session, loaded, releasedAt, dropBefore = arg(), arg(), arg(), arg()

-- Chunks are written only by the script that wins the head, so seqs have no hole and no twin.
if (redis.call('HGET', head, 'revision') or '0') ~= loaded then
  return {0}
end
redis.call('HSET', head, 'releasedAt', releasedAt, 'revision', arg(), 'state', arg(), 'runKey', arg(), 'runBase', arg(), 'runNext', arg(),
  'keptSize', arg(), 'tailFirst', arg(), 'tailLast', arg(), 'generation', arg(), 'turnId', arg(), 'attempt', arg(),
  'tailOffset', arg(), 'lastEventAt', arg(), 'tailSize', 0, 'tail', '')
if releasedAt == '' then
  redis.call('ZREM', due, session)
else
  redis.call('ZADD', due, releasedAt, session)
end

-- A new head also clears what an evicted one has left, which would make XADD fail halfway through.
if loaded == '0' or (dropBefore ~= '' and redis.call('ZCOUNT', spans, dropBefore, '+inf') == 0) then
  redis.call('UNLINK', events, bodies, turns, spans)
elseif dropBefore ~= '' then
  redis.call('XTRIM', events, 'MINID', dropBefore)
  redis.call('XTRIM', bodies, 'MINID', dropBefore)
  for _, span in ipairs(redis.call('ZRANGE', spans, '-inf', '(' .. dropBefore, 'BYSCORE')) do
    removeSpan(span)
  end
end

for _ = 1, tonumber(arg()) do
  addChunk(arg(), arg(), arg(), arg(), arg(), arg(), arg(), arg(), arg(), arg(), arg())
end
return {1}
