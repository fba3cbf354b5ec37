local seq, key, first = arg(), arg(), arg() == '1'
if first then
  seq = redis.call('HGET', head, 'firstSeq')
elseif key ~= '' then
  seq = redis.call('HGET', entries, 'key:' .. key)
end
local loaded = append({now()}, redis.call('HMGET', head, 'revision', 'state'))
if seq and redis.call('HEXISTS', entries, seq .. ':state') == 1 then
  append(loaded, readEntry(seq, true))
end
return loaded
