-- What the host costs: from the start of the process to a first result, and one small op.
local format = require "gpu.format"
local process = require "gpu.process"
local stats = require "gpu.timing.stats"
local system = require "gpu.system"

local args = gpu.args {runs = 5, calls = 20000}

local FIRST_RESULT = "gpu.gemm(gpu.randn {256, 256}, gpu.randn {256, 256}):sum():item()"

--- The median over the runs, after one more that fills the caches.
---@param run function
---@return number
local function median_seconds(run)
  run()
  local times = {}
  for i = 1, args.runs do
    local start = gpu.clock()
    run()
    times[i] = gpu.clock() - start
  end
  return stats.median(times)
end

-- This comes first, while this process has no context that would keep the driver awake.
local start_up = median_seconds(function()
  local child <close> = assert(process.spawn {system.executable(), "-e", FIRST_RESULT})
  assert(child:wait() == 0)
end)

-- The loop is timed whole, so the collector's share and the wait for the last kernel are in it.
local a, b = gpu.randn {32, 32}, gpu.randn {32, 32}
local sum
local add = median_seconds(function()
  for _ = 1, args.calls do
    sum = a + b
  end
  gpu.sync()
end) / args.calls
gpu.assert_close(sum, a:to("cpu") + b:to("cpu"))

print(gpu.info().name)
print(format.table(format.columns({""}, {"time", "target"}), {
  {"start, first random gemm result, exit", format.time(start_up), format.time(0.5)},
  {"a + b, 32x32", format.time(add), format.time(5.5e-6)},
}))
