#!lua
-- The first line makes a full Redis refuse the script whole, since it can't roll one back.
local writes, additions = tonumber(ARGV[1]), tonumber(ARGV[2])
local receipt_seconds, record_seconds = ARGV[3], ARGV[4]
local k, a, lost = 1, 5, {}

for _ = 1, writes do
  local key, receipts = KEYS[k], tonumber(ARGV[a + 2])
  -- pcall: a key of another type fails alone.
  if redis.pcall('GETRANGE', key, '0', '7') == ARGV[a] then
    if record_seconds == '0' then
      redis.call('SET', key, ARGV[a + 1])
    else
      redis.call('SET', key, ARGV[a + 1], 'EX', record_seconds)
    end
    for r = 1, receipts do
      redis.call('SET', KEYS[k + r], ARGV[a + 2 + r], 'EX', receipt_seconds)
    end
  else
    lost[#lost + 1] = key
  end
  k, a = k + 1 + receipts, a + 3 + receipts
end

if #lost > 0 then return lost end

for _ = 1, additions do
  local key = KEYS[k]
  if redis.pcall('GETRANGE', key, '0', '7') == ARGV[a] then
    redis.call('SET', key, ARGV[a + 2] .. redis.call('GETRANGE', key, ARGV[a + 1], '-1'))
  else
    redis.pcall('APPEND', key, ARGV[a + 3])
  end
  k, a = k + 1, a + 4
end
return lost
