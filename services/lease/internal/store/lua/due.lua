-- KEYS: a bucket's worker expiry and lease expiry. ARGV: limit. For each it returns a count, and that many members and times.
local time, due = now(), {}
for _, set in ipairs(KEYS) do
  local found = redis.call('ZRANGE', set, '-inf', time, 'BYSCORE', 'LIMIT', 0, ARGV[1], 'WITHSCORES')
  append(due, {#found / 2})
  for i = 1, #found, 2 do
    append(due, {found[i], plus(found[i + 1], 0)})
  end
end
return due
