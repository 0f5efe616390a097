--- What stands in for a timing on the emulator, which checks kernels and times nothing.
local format = require "gpu.format"
local native = require "gpu.native"
local tables = require "gpu.tables"

local counts = {}

--- The work of one call on the emulator.
---@class gpu.Counts
---@field launches integer
---@field instructions integer of PTX, once for each warp that runs one
---@field global_bytes integer read and written by all threads
---@field shared_bytes integer likewise

--- Whether the default device is an emulated GPU.
---@return boolean
function counts.is_emulated()
  return native.device():find("^emu") ~= nil
end

--- Calls `fn` once. The built-in ops run their kernels meanwhile, so that those count too.
---@param fn function
---@return gpu.Counts
function counts.of(fn)
  local before = native.emulated_work()
  native.launches(fn)
  local work = native.emulated_work()
  for name, count in pairs(before) do
    work[name] = work[name] - count
  end
  return work
end

local function call(hook, ...)
  return not hook or hook(...)
end

--- `timing.measure`, with one checked call of each function in place of its samples.
---@param list gpu.Timed[]
---@param opts gpu.TimingOptions
---@return (gpu.Timing|false)[] timings
---@return (gpu.Samples|false)[] times
function counts.measure(list, opts)
  local timings, times = {}, {}
  for i, own in ipairs(list) do
    local timed = tables.merge(opts, own)
    call(timed.before_sample, 1)
    call(timed.before_call)
    call(timed.reset)
    local work = counts.of(timed.run)
    local passed = call(timed.after_sample, 1)
    timings[i], times[i] = passed and {counts = work, warnings = {}}, passed and {}
  end
  return timings, times
end

---@param work gpu.Counts
---@return string
function counts.text(work)
  return ("%s, %s of global memory, %s of shared"):format(format.count(work.instructions, "instruction"),
    format.bytes(work.global_bytes), format.bytes(work.shared_bytes))
end

return counts
