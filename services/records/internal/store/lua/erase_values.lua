-- Returns whether any may be left.
local through, left = arg(), tonumber(arg())
local group = nextGroup('\0')
while group and left > 0 do
  left = left - remove(group, through, left)
  group = nextGroup(group)
end
return {left == 0 and 1 or 0}
