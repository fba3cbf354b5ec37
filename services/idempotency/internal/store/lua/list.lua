local state, afterSeq, limit, withTexts = arg(), arg(), arg(), arg() == '1'
local listed = {}
-- The semicolon is the character after the colon.
for _, member in ipairs(redis.call('ZRANGE', order, '(' .. state .. ':' .. afterSeq, '(' .. state .. ';', 'BYLEX', 'LIMIT', 0, limit)) do
  append(listed, readEntry(member:match(':(.*)'), withTexts))
end
return listed
