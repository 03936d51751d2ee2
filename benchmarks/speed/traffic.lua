-- wrk's requests: each has its own request id, and feedback as a real controller would give it.
-- Arguments: route, name, population, channels, batch size (0 for single), whether to give slots,
-- and the mean pause in ms between a connection's requests.
local route, name, population, channels, batch, slotted, run
local sent, busy, f_cnts = 0, {}, {}
local random, format = math.random, string.format
bad = 0

function init(args)
  route, name, slotted = args[1], args[2], args[6] == "True"
  population, channels, batch = tonumber(args[3]), tonumber(args[4]), tonumber(args[5])
  local pause = tonumber(args[7])
  if pause > 0 then delay = function() return -math.log(1 - random()) * pause + 0.5 end end
  run = os.getenv("RUN_ID")
  math.randomseed(tonumber(run, 16))
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["Authorization"] = "Bearer " .. os.getenv("API_KEY")
end

-- A cell at 80% load with a fixed guard, run to its next new call. `channels` is its capacity.
local function call(cell)
  local new, handoff, leaving = channels / 240, channels / 400, 1 / 120
  local count, cost, sojourn = busy[cell] or math.floor(channels * 0.7), 0, 0
  if count < channels - 2 then count = count + 1 else cost = 1 end
  while true do
    local total = new + handoff + leaving * count
    local event = random() * total
    sojourn = sojourn - math.log(1 - random()) / total
    if event < new then break
    elseif event >= new + handoff then count = count - 1
    elseif count < channels then count = count + 1
    else cost = cost + 10 end
  end
  busy[cell] = count
  return format('"cell_id":"%s-%d","busy":%d,"call_type":"new","feedback":{"cost":%d,"sojourn":%.3f}}',
    name, cell, count, cost, sojourn)
end

local function packet(device)
  local channel = random(channels) - 1
  local ack = random() < 0.1 + 0.8 * ((channel * 7 + device) % channels) / channels
  local outcome = format('"channel":%d,"ack":%s}', channel, tostring(ack))
  if route ~= "/feedback" then outcome = '"feedback":{' .. outcome .. "}" end
  if slotted then outcome = format('"slot":%d,%s', tonumber(run, 16) + sent / 8, outcome) end
  return format('"network_id":"%s","device_id":"%016x",%s', name, device, outcome)
end

-- A LoRaWAN link with 3 dB of fading that loses a frame in twenty. It has no `channels`.
local function uplink(device)
  f_cnts[device] = (f_cnts[device] or 0) + (random() < 0.05 and 2 or 1)
  local rate = device % 6
  local snr = -12 + 2.5 * rate + 6 * (random() + random() + random() - 1.5)
  return format('"network_id":"%s","device_id":"%016x","uplink":{"f_cnt":%d,"data_rate":%d,"snr":%.1f,"session":"%s","size":7}}',
    name, device, f_cnts[device], rate, snr, run)
end

local function item()
  sent = sent + 1
  -- A prime stride: no member comes again until all the others have.
  local member = (tonumber(run, 16) + sent * 7919) % population
  local fields = (route == "/admit" and call or channels == 0 and uplink or packet)(member)
  return format('{"request_id":"%s-%d",%s', run, sent, fields)
end

function request()
  if batch == 0 then return wrk.format("POST", route, nil, item()) end
  local items = {}
  for n = 1, batch do items[n] = item() end
  return wrk.format("POST", route .. "/batch", nil, '{"requests":[' .. table.concat(items, ",") .. "]}")
end

function response(status, headers, body)
  if status ~= 200 or body:find('"error"', 1, true) or body:find('"degraded":true', 1, true)
    or body:find('"unknown"', 1, true) then
    bad = bad + 1
  end
end

local threads = {}
function setup(thread) threads[#threads + 1] = thread end

function done(summary, latency)
  local errors = summary.errors
  io.write(format('\n{"requests":%d,"seconds":%f,"median":%f,"p99":%f,"errors":%d}\n',
    summary.requests, summary.duration / 1e6, latency:percentile(50) / 1e6, latency:percentile(99) / 1e6,
    threads[1]:get("bad") + errors.connect + errors.read + errors.write + errors.timeout))
end
