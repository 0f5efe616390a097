--- Replays real sweeps through a strategy. A record is a CSV file with a point's values and then its
--- microseconds, or its status, on each line.
local fake = require "fake_timing"
local tables = require "gpu.tables"

local recorded = {}

--- A record's axes, its outcomes by the text of their values, and its best time in seconds.
function recorded.read(path)
  local record, names = {params = {}, outcomes = {}, best = math.huge, size = 0}, nil
  for line in io.lines(path) do
    local values, outcome = line:match("^(.*),(.*)$")
    if names then
      record.outcomes[values], record.size = outcome, record.size + 1
      record.best = math.min(record.best, (tonumber(outcome) or math.huge) * 1e-6)
      local next_value = values:gmatch("[^,]+")
      for name in names:gmatch("[^,]+") do
        record.params[name] = tables.merge(record.params[name] or {}, {[tonumber(next_value())] = true})
      end
    end
    names = names or values
  end
  for name, values in pairs(record.params) do
    record.params[name] = tables.sorted_keys(values)
  end
  record.names = names
  return record
end

--- How much slower than the record's best the winner is, with a fifth of the points. Time must be simulated.
function recorded.shortfall(record, strategy, seed)
  local function outcome(p)
    return record.outcomes[record.names:gsub("[^,]+", p)]
  end
  local results = gpu.sweep {
    params = record.params,
    where = outcome,
    run = function(_, p) fake.spend(assert(tonumber(outcome(p))) * 1e-6) end,
    strategy = strategy,
    seed = seed,
    budget = {points = record.size // 5},
    timing = {max_samples = 1},
    isolate = false,
  }
  assert(#results.rows == record.size // 5)
  return results:best().median / record.best - 1
end

return recorded
