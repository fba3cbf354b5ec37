local seq, key = arg(), arg()
if key ~= '' then
  seq = redis.call('HGET', entries, 'key:' .. key)
end
local loaded = append({now()}, redis.call('HMGET', head, 'revision', 'state'))
if seq and redis.call('HEXISTS', entries, seq .. ':state') == 1 then
  append(loaded, readEntry(seq, true))
end
return loaded
