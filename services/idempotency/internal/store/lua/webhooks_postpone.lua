local dueAt = plus(now(), arg())
for key in arg do
  redis.call('ZADD', due, 'XX', dueAt, key)
end
return {}
