local throughSeq, limit = arg(), arg()
local chosen = redis.call('ZRANGE', order, '[0:', '[0:' .. throughSeq, 'BYLEX', 'LIMIT', 0, limit)
for _, member in ipairs(chosen) do
  removeEntry(member:match(':(.*)'))
end
return {#chosen}
