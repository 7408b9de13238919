-- Runs a list of commands as one step, unless the collection has moved on from the expected version.
-- KEYS[1] is the collection's state. ARGV[1] is that version, or * for any. Then come the commands, each as its
-- number of words followed by those words.
if ARGV[1] ~= '*' and ARGV[1] ~= (redis.call('HGET', KEYS[1], 'version') or '') then
  return false
end
local replies, at = {}, 2
while at <= #ARGV do
  local words = tonumber(ARGV[at])
  replies[#replies + 1] = redis.call(unpack(ARGV, at + 1, at + words))
  at = at + words + 1
end
return replies
