-- KEYS: task, meta. ARGV: the size past which the document is left out.
local size = redis.call('STRLEN', KEYS[1])
local loaded = append({now(), size}, redis.call('HMGET', KEYS[2], 'revision', 'listing'))
return append(loaded, {size <= tonumber(ARGV[1]) and redis.call('GET', KEYS[1]) or ''})
