local removed = 0
for key in arg do
  removed = removed + redis.call('HDEL', bodies, key)
  redis.call('ZREM', created, key)
  redis.call('ZREM', due, key)
end
return {removed}
