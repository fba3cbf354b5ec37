-- What the scripts for one session share. Seqs are 19 digits of text.
local head, entries, order, expiry, unfinished, due, places = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5], KEYS[6], KEYS[7]
local session = arg()

local function readEntry(seq, withTexts)
  local entry = append({seq}, redis.call('HMGET', entries, seq .. ':state', seq .. ':size', seq .. ':detail'))
  append(entry, withTexts and redis.call('HMGET', entries, seq .. ':input', seq .. ':result') or {'', ''})
  return append(entry, {redis.call('HGET', entries, seq .. ':key')})
end

