-- Times are microseconds since 1970, as text: Lua would print a number with only 14 digits.
local function now()
  local time = redis.call('TIME')
  return time[1] .. string.format('%06d', time[2])
end

local function plus(time, microseconds)
  return string.format('%.0f', time + microseconds)
end

-- Scripts take their arguments one by one. unpack fails past 8,000 values, and
-- a script that fails keeps whatever it has written.
local taken = 0
local function arg()
  taken = taken + 1
  return ARGV[taken]
end

-- setFields takes a count and that many pairs. An empty value removes its field.
local function setFields(key)
  for _ = 1, tonumber(arg()) do
    local field, value = arg(), arg()
    if value == '' then
      redis.call('HDEL', key, field)
    else
      redis.call('HSET', key, field, value)
    end
  end
end

local function append(list, values)
  for _, value in ipairs(values) do
    list[#list + 1] = value
  end
  return list
end

