if live then
  return {0}
end
if not expiresAt then
  expireAt(time)
end
redis.call('HSET', KEYS[1], 'expired', 1)
return {1}
