if not expiresAt then
  expireAt(plus(time, ARGV[2]))
end
return {1}
