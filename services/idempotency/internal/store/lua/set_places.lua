for _ = 1, tonumber(arg()) do
  local seq, listed = arg(), arg()
  -- It may have been erased, or saved with a place, since it was read.
  if redis.call('HEXISTS', entries, seq .. ':state') == 1 and redis.call('HSETNX', entries, seq .. ':listed', listed) == 1 then
    redis.call('ZADD', places, 0, listed)
  end
end
return {}
