-- ARGV: holder. With a token and a worker too, it removes only that lease, and spares it until its own expiry.
if holder ~= ARGV[1] or (ARGV[2] and (token ~= ARGV[2] or worker ~= ARGV[3] or (lock and worker == ''))) then
  return {}
end
local released = describe()
redis.call('DEL', KEYS[1], KEYS[2])
return released
