-- ARGV: holder, milliseconds, and an entry in case the lease has none.
-- Comparing the holder here keeps a late call from touching the next holder's lease.
if not lock or holder ~= ARGV[1] or worker ~= '' then
  return {}
end
if entry == '' then
  entry = ARGV[3]
  redis.call('HSET', KEYS[2], 'lock', lock, 'worker', '', 'entry', entry)
end
redis.call('PEXPIRE', KEYS[1], ARGV[2])
return describe()
