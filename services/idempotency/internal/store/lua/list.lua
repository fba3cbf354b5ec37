local state, afterSeq, limit, withTexts, reverse = arg(), arg(), arg(), arg() == '1', arg() == '1'
local after, listed, members = '(' .. state .. ':' .. afterSeq, {}, nil
if reverse then
  members = redis.call('ZRANGE', order, after, '(' .. state .. ':', 'BYLEX', 'REV', 'LIMIT', 0, limit)
else
  -- The semicolon is the character after the colon.
  members = redis.call('ZRANGE', order, after, '(' .. state .. ';', 'BYLEX', 'LIMIT', 0, limit)
end
for _, member in ipairs(members) do
  append(listed, readEntry(member:match(':(.*)'), withTexts))
end
return listed
