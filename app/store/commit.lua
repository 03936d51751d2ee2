#!lua
-- The first line makes a full Redis refuse the script whole, since it can't roll one back.
local writes, with_entries, additions = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local receipt_seconds, record_seconds = ARGV[4], ARGV[5]
local k, a, lost, has_lost = 1, 6, {}, {}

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
    lost[#lost + 1], has_lost[key] = key, true
  end
  k, a = k + 1 + receipts, a + 3 + receipts
end

for _ = 1, with_entries do
  local record, index = ARGV[a], KEYS[k]
  local lasting, values = tonumber(ARGV[a + 1]), tonumber(ARGV[a + 2])
  local first_left = a + 5 + values
  local first_joined = first_left + ARGV[a + 3]
  local after = first_joined + ARGV[a + 4]
  if not has_lost[record] then
    for v = 1, lasting do redis.call('SET', KEYS[k + v], ARGV[a + 4 + v]) end
    for v = lasting + 1, values do
      redis.call('SET', KEYS[k + v], ARGV[a + 4 + v], 'EX', receipt_seconds)
    end
    for m = first_left, first_joined - 1 do redis.pcall('ZREM', index, ARGV[m]) end
    for m = first_joined, after - 1 do redis.pcall('ZADD', index, '0', ARGV[m]) end
  end
  k, a = k + 1 + values, after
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
