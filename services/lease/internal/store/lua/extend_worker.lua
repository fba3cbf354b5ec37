if not live then
  return {0}
end
expireAt(plus(time, ARGV[2]))
return {1}
