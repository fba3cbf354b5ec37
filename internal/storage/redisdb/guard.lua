-- While a Cluster slot is being moved, any command on a missing key fails, even on one that this
-- script has just emptied, and what it had written by then would stay. Asking for two keys that
-- never exist fails just then, on either node, so the script stops before it writes.
do
  local absent = table.remove(ARGV)
  local found = redis.pcall('EXISTS', absent .. '1', absent .. '2')
  if type(found) == 'table' then
    return redis.error_reply('TRYAGAIN the slot is being moved: ' .. found.err)
  end
end

