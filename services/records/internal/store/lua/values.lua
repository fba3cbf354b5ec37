-- Returns whether there are more, and then each value's name, position, expiry and body.
local group, after, limit, maxBytes = arg(), arg(), tonumber(arg()), tonumber(arg())
local page, start = {0}, 0
for i, member in ipairs(members(group, after, '', limit + 1)) do
  if i > limit or start >= maxBytes then
    page[1] = 1
    break
  end
  local name = nameOf(group, member)
  append(append(page, {name}), read(group, name))
  start = start + #page[#page]
end
return page
