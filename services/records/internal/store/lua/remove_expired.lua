-- Removes one group that has expired by an announced time. Returns whether it did, and what is to become of the announcement.
local time, loadedRevision = arg(), arg()
local function firstDue()
  return redis.call('ZRANGE', expiry, '-inf', time, 'BYSCORE', 'LIMIT', 0, 1)[1]
end

local due = firstDue()
if due then
  remove(groupOf(due), '', -1)
  redis.call('ZREM', expiry, due)
end
local fate = 'drop'
if firstDue() then
  fate = 'keep'
elseif (redis.call('HGET', record, 'revision') or '0') == loadedRevision then
  fate = 'postpone'
end
return {due and 1 or 0, fate}
