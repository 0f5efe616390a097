--- Reasons to doubt a timing.
local format = require "gpu.format"
local stats = require "gpu.timing.stats"

local warnings = {}

local UNSETTLED = 0.05 -- the uncertainty of a median from which a 5% difference means nothing

--- The warnings for one result.
---@param timing gpu.Timing
---@param health table from `native.health`, just after the samples
---@param machine gpu.Info
---@return string[]
function warnings.of(timing, health, machine)
  local list = {}
  local function warn(message, ...)
    list[#list + 1] = message:format(...)
  end
  if #health.throttle > 0 then
    warn("the GPU was throttled (%s)", table.concat(health.throttle, ", "))
  end
  if (health.other_processes or 0) > 0 then
    warn("other processes are using the GPU (%d)", health.other_processes)
  end
  if health.mps then
    warn("MPS is on: other clients can run on the GPU at the same time")
  end
  local peak_tflops = machine.peak_tflops and machine.peak_tflops.tensor
  if timing.tflops and peak_tflops and timing.tflops > peak_tflops then
    local peak = format.rate(peak_tflops, "TFLOP/s")
    warn("the rate is above the hardware's peak of %s: work was skipped, or flops is too high", peak)
  end
  if timing.gbps and machine.peak_gbps and timing.gbps > machine.peak_gbps then
    local peak = format.rate(machine.peak_gbps, "GB/s")
    warn("the rate is above the memory's peak of %s: the data was in the cache, or bytes is too high", peak)
  end
  if timing.synchronised then
    warn("the function synchronises, so its time includes the host's gaps between launches")
  end
  if stats.uncertainty(timing.median_interval) > UNSETTLED and not timing.stopped_early then
    warn("the median had not settled to within %.0f%% when sampling stopped", 100 * UNSETTLED)
  end
  return list
end

return warnings
