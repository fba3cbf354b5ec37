-- KEYS: messages. A message's field is "<offset> <created at> <turn>".
local from, to, maxBytes = tonumber(arg()), tonumber(arg()), tonumber(arg())
local read, firstOffset = {}, nil
for seq = from, to do
  local about = redis.call('HGET', KEYS[1], seq)
  if not about then
    break
  end
  local offset, createdAt, turn = about:match('^(%S+) (%S*) (.*)$')
  firstOffset = firstOffset or offset
  if offset - firstOffset >= maxBytes then
    break
  end
  append(read, {seq, offset, createdAt, turn, redis.call('HGET', KEYS[1], seq .. ':body')})
end
return read
