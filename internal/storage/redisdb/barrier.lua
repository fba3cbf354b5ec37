-- KEYS: a marker. ARGV: the store's id, whether data may be lost, a position that is known to be on disk,
-- and how many replicas have just acknowledged a write.
-- It returns the id of the server's history, its position, how many replicas it is known to have,
-- how many are online, and its eviction policy.
local id, history, node, replicas = unpack(redis.call('HMGET', KEYS[1], 'id', 'history', 'node', 'replicas'))
if id ~= ARGV[1] then
  return redis.error_reply('WIPED the marker is gone')
end
if ARGV[2] == '1' then
  return {'', '', 0, 0, ''}
end

local info = redis.call('INFO', 'replication', 'persistence', 'memory')
local current, online = info:match('master_replid:(%x+)'), select(2, info:gsub('state=online', '%0'))

-- A replica that has lost its connection can still be promoted, so the marker remembers how many there were.
local expected = tonumber(replicas or 0)
if history ~= current then
  local former = node
  node = redis.pcall('CLUSTER', 'MYID')
  node = type(node) == 'string' and node or ''
  if history == info:match('master_replid2:(%x+)') then
    expected = expected - 1 -- This server was one of them, and has been promoted.
  elseif node ~= former then
    expected = 0 -- The slot has come from another primary.
  end
end
-- Being online is not enough: a replica that has been replaced is listed twice until its old link times out.
expected = math.max(expected, math.min(online, tonumber(ARGV[4])))

-- WAIT and WAITAOF cover what the server did up to their connection's last write, so there has to be one.
-- A position is a count of writes, which starts again with each history and each snapshot.
local since = current .. ' ' .. info:match('rdb_saves:(%d+)') .. ' ' .. info:match('rdb_last_save_time:(%d+)') .. ' '
local writes, position = info:match('rdb_changes_since_last_save:(%d+)'), ARGV[3]
if history ~= current or expected ~= tonumber(replicas) then
  redis.call('HSET', KEYS[1], 'history', current, 'node', node, 'replicas', expected)
elseif info:find('repl_backlog_active:1', 1, true) then
  -- A write for the replicas alone costs no sync. A server that has had no replica would ignore it,
  -- and before version 7.4, WAITAOF would hang after it.
  if (redis.VALKEY_VERSION_NUM or redis.REDIS_VERSION_NUM) >= 0x070400 then
    redis.set_repl(redis.REPL_REPLICA)
  end
  redis.call('HSET', KEYS[1], 'replicas', expected)
elseif position ~= since .. writes then
  -- If there has been no write since the last barrier, that one still holds.
  redis.call('HSET', KEYS[1], 'replicas', expected)
  position = since .. plus(writes, 1)
end
return {current, position, expected, online, info:match('maxmemory_policy:(%S+)')}
