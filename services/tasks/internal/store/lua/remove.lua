-- KEYS: task, meta. ARGV: optionally, the ticket that the task must have.
-- The ticket keeps an Erase from removing a task that has replaced the one it judged.
local ticket = redis.call('HGET', KEYS[2], 'listing')
if ARGV[1] and ARGV[1] ~= ticket then
  return {''}
end
redis.call('UNLINK', KEYS[1], KEYS[2])
return {ticket}
