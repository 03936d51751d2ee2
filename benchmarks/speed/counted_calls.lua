-- wrk's requests to one cell, with no request ids. The cell's name starts with the kind of traffic:
-- "busy" reports its own count, "admits" are counted calls, and "turns" also releases each one.
dofile((debug.getinfo(1, "S").source:gsub("^@(.*)counted_calls", "%1traffic")))
local usual_init, cell, kind, lag, batch = init
local admitted, released = 0, 0

function init(args)
  usual_init(args)
  cell, kind, lag, batch = args[2], args[2]:match("%a+"), tonumber(args[4]), tonumber(args[5])
end

local function item(route)
  local number
  if route == "/release" then released = released + 1; number = released
  else admitted = admitted + 1; number = admitted end
  if kind == "busy" then return string.format('{"cell_id":"%s","busy":%d}', cell, number % 20) end
  return string.format('{"cell_id":"%s","call_id":"%032x@proxy.example"}', cell, number)
end

function request()
  local route = kind == "turns" and admitted - released > lag and "/release" or "/admit"
  if batch == 0 then return wrk.format("POST", route, nil, item(route)) end
  local items = {}
  for n = 1, batch do items[n] = item(route) end
  return wrk.format("POST", route .. "/batch", nil, '{"requests":[' .. table.concat(items, ",") .. "]}")
end
