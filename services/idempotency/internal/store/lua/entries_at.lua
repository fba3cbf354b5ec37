-- KEYS: the entries of sessions in one bucket. ARGV: no session, whether to read texts, then an index and a seq for each key.
local withTexts = arg() == '1'
local found = {}
for _, key in ipairs(KEYS) do
  entries = key
  local index, entry = arg(), readEntry(arg(), withTexts)
  if entry[2] then
    append(append(found, {index}), entry)
  end
end
return found
