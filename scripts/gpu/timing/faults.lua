--- Timings that cannot be true. A rate that is merely suspicious is a matter for gpu.timing.warnings.
local format = require "gpu.format"

local faults = {}

faults.NOTHING_CAPTURED =
  "nothing was captured: the graph is empty. Does the function work on another stream or on the host?"

faults.LATE_WORK = "a thread queued work on the GPU after the call had returned, where it cannot be timed: "
  .. "join the thread before returning"

local OVERCLOCK = 1.25 -- a card can run above the clocks that it reports
local BYTES_PER_SM_CLOCK = 128 -- between an SM and L2: 64 each way, at most

--- The peak is for dense 8-bit products. Sparsity doubles it, and so do 4-bit types, which Hopper lacks.
local function most_tflops(machine)
  return machine.peak_tflops.tensor * (machine.compute == 90 and 2 or 4)
end

--- The least time in which one call can move `bytes`. After a flush, only writes can stay in L2. Otherwise
--- all that L2 holds can be both read and written there.
local function least_seconds(bytes, flushed, machine)
  local hidden = (flushed and 1 or 2) * machine.l2_bytes
  local through_memory = (bytes - hidden) / (machine.peak_gbps * 1e9)
  local through_l2 = bytes / (BYTES_PER_SM_CLOCK * machine.sm_count * machine.clock_mhz * 1e6)
  return math.max(through_memory, through_l2) / OVERCLOCK
end

--- Why the hardware cannot have reached a timing's rates, if it cannot. The timing gets the benefit of its
--- interval.
---@param timing gpu.Timing
---@param mode string
---@param machine gpu.Info
---@return string?
function faults.of_rates(timing, mode, machine)
  local seconds = timing.median_interval[2]
  if timing.tflops and machine.peak_tflops then
    if timing.tflops * timing.median / seconds > most_tflops(machine) then
      return ("%s is above the hardware's peak of %s: work was skipped, or flops is too high"):format(
        format.rate(timing.tflops, "TFLOP/s"), format.rate(machine.peak_tflops.tensor, "TFLOP/s"))
    end
  end
  if timing.gbps and machine.peak_gbps then
    local bytes = timing.gbps * 1e9 * timing.median
    if seconds < least_seconds(bytes, mode == "cold" and timing.repeats == 1, machine) then
      local rate, peak = format.rate(timing.gbps, "GB/s"), format.rate(machine.peak_gbps, "GB/s")
      return ("%s is above the memory's peak of %s by more than the cache can explain: work was skipped, or "
        .. "bytes is too high"):format(rate, peak)
    end
  end
end

return faults
