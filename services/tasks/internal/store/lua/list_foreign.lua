-- KEYS: task, meta. ARGV: ticket, deadline.
-- A rival migration, or a Put since the task was read, has listed it already.
if tonumber(now()) > tonumber(ARGV[2]) then
  return redis.error_reply('the migration stalled: run it again')
end
return {redis.call('EXISTS', KEYS[1]) == 1 and redis.call('HSETNX', KEYS[2], 'listing', ARGV[1]) or 0}
