-- ARGV[3]: a lease's entry. A heartbeat cannot find and release a lease that the worker's index has lost, so that one has ended.
local ended = expired or not redis.call('ZSCORE', KEYS[3], ARGV[3])
return {time, expiresAt, ended and 1 or 0}
