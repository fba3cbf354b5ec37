local throughSeq, limit = arg(), arg()
local chosen = redis.call('ZRANGE', order, '[0:', '[0:' .. throughSeq, 'BYLEX', 'LIMIT', 0, limit)
for _, member in ipairs(chosen) do
  local seq = member:match(':(.*)')
  local entry = redis.call('HMGET', entries, seq .. ':state', seq .. ':key', seq .. ':listed')
  if entry[1] then
    redis.call('HDEL', entries, 'key:' .. entry[2],
      seq .. ':key', seq .. ':state', seq .. ':size', seq .. ':detail', seq .. ':input', seq .. ':result', seq .. ':listed')
    redis.call('ZREM', places, entry[3] or '')
    redis.call('ZREM', order, entry[1] .. ':' .. seq)
  end
  redis.call('ZREM', order, member)
  redis.call('ZREM', expiry, seq .. session)
end
return {#chosen}
