-- What the scripts for one session share. Seqs are 19 digits of text.
local head, entries, order, expiry, unfinished = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local session = arg()

local function readEntry(seq, withTexts)
  local entry = append({seq}, redis.call('HMGET', entries, seq .. ':state', seq .. ':size', seq .. ':detail'))
  return append(entry, withTexts and redis.call('HMGET', entries, seq .. ':input', seq .. ':result', seq .. ':key') or {'', '', ''})
end

local function removeEntry(seq)
  local entry = redis.call('HMGET', entries, seq .. ':state', seq .. ':key')
  if entry[1] then
    redis.call('HDEL', entries, 'key:' .. entry[2],
      seq .. ':key', seq .. ':state', seq .. ':size', seq .. ':detail', seq .. ':input', seq .. ':result')
    redis.call('ZREM', order, entry[1] .. ':' .. seq)
  end
  redis.call('ZREM', order, '0:' .. seq)
  redis.call('ZREM', expiry, seq .. session)
end

