-- Runs a list of commands as one step, if each guard's field of a hash holds the expected value.
-- ARGV[1] is the number of guards, and each is a key, a field and that value ('' for none). Then come the commands,
-- each as its number of words followed by those words.
local at = 2
for _ = 1, tonumber(ARGV[1]) do
  if (redis.call('HGET', ARGV[at], ARGV[at + 1]) or '') ~= ARGV[at + 2] then
    return false
  end
  at = at + 3
end
local replies = {}
while at <= #ARGV do
  local words = tonumber(ARGV[at])
  replies[#replies + 1] = redis.call(unpack(ARGV, at + 1, at + words))
  at = at + words + 1
end
return replies
