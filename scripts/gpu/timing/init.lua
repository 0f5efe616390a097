--- Times one function, or several in turns, until the figures have settled. gpu.bench, gpu.race and
--- gpu.sweep all measure through here.
local Timer = require "gpu.timing.timer"
local counts = require "gpu.timing.counts"
local faults = require "gpu.timing.faults"
local info = require "gpu.info"
local native = require "gpu.native"
local stats = require "gpu.timing.stats"
local tables = require "gpu.tables"
local warnings = require "gpu.timing.warnings"
local worker = require "gpu.worker"

local timing = {}

--- A batch has up to 200 calls, and lasts about a millisecond. With a `reset`, every sample is one call.
--- Sampling can stop early from the tenth sample on. The median's interval comes from the samples' ranks, and
--- assumes no distribution. A rate is a `fault` above four times the tensor cores' dense 8-bit peak (twice on
--- Hopper), or above 1.25 times the memory's peak, after allowing for L2. Once a kernel with a cache hint or
--- a .cubin has been loaded, each cold sample resets persisting lines and the stream's access-policy window.
---@class gpu.TimingOptions
---@field flops? number floating-point operations in one call; gives `tflops`
---@field bytes? number bytes that one call moves; gives `gbps`
---@field mode? "cold"|"hot"|"graph" evict L2 before each sample (default), leave it, or replay a graph
---@field clock? "device"|"wall" events on the device (default), or the host's clock
---@field reset? function called before each sample, untimed
---@field repeats? integer calls in one sample; chosen from the mode and the clock unless given
---@field kernels? boolean also list the kernels that one more call runs, with their times; needs CUPTI
---@field settle? number stop when the 99% interval is within this fraction either way; 0.005 unless given
---@field min_time? number the least seconds to sample each function for; 0.02 unless given
---@field max_time? number the most seconds to sample each function for; 0.25 unless given
---@field min_samples? integer taken whatever the budget; 3 unless given, and 10 while the budget lasts
---@field max_samples? integer 2000 unless given
---@field before_call? function called before `reset`, also untimed, and with no effect on `repeats`
---@field cutoff? number seconds; stop at `min_samples` if every sample of the first function is longer
---@field idle_processes? integer other processes on the GPU that are known to be waiting for this one

--- The options that say how a sample is taken.
---@type table<string, gpu.options.Rule>
timing.METHOD_RULES = {
  mode = {choices = {"cold", "hot", "graph"}, default = "cold"},
  clock = {choices = {"device", "wall"}, default = "device"},
  reset = {type = "function"},
  repeats = {type = "integer", min = 1},
  kernels = {type = "boolean"},
}

--- The options that say when to stop.
---@type table<string, gpu.options.Rule>
timing.STOP_RULES = {
  settle = {type = "number", min = 0},
  min_time = {type = "number", min = 0},
  max_time = {type = "number", min = 0},
  min_samples = {type = "integer", min = 1},
  max_samples = {type = "integer", min = 1},
}

--- All the options of gpu.bench.
---@type table<string, gpu.options.Rule>
timing.RULES = tables.merge(timing.METHOD_RULES, timing.STOP_RULES, {
  flops = {type = "number", min = 0},
  bytes = {type = "number", min = 0},
})

local STOP_DEFAULTS = {settle = 0.005, min_time = 0.02, max_time = 0.25, min_samples = 3, max_samples = 2000}
local FEWEST_TO_SETTLE = 10
local ALIKE = 1.5 -- the ratio of two batch sizes
local RECHECK_GROWTH = 1.25 -- the stopping rule sorts the samples, so it runs ever more rarely

--- One sample of each timer. The order rotates from round to round and reverses after each full turn, so
--- that none always runs first, or always after the same rival.
local function run_round(timers, round)
  local n = #timers
  local step = round // n % 2 == 0 and 1 or -1
  for i = 0, n - 1 do
    timers[(round + step * i) % n + 1]:sample(n > 1)
  end
end

--- Whether every median is known well enough; or, with a baseline, every ratio to it.
local function settled(timers, baseline, limit)
  for _, timer in ipairs(timers) do
    local interval
    if baseline and not baseline.out and #timers > 1 then
      interval = select(2, stats.speedup(timer.times, baseline.times))
    else
      interval = stats.summary(timer.times).median_interval
    end
    if stats.uncertainty(interval) > limit then
      return false
    end
  end
  return true
end

local function still_in(timers)
  local list = {}
  for _, timer in ipairs(timers) do
    list[#list + 1] = not timer.out and timer or nil
  end
  return list
end

--- Begins the timers, with one batch size for those that asked for about the same. A span has a fixed cost,
--- which would otherwise weigh differently on two equal functions.
local function begin_alike(timers)
  local batches, shared, leader = {}, {}, math.huge
  for i, timer in ipairs(timers) do
    batches[i] = timer.batch
  end
  table.sort(batches)
  for i = #batches, 1, -1 do
    leader = leader <= ALIKE * batches[i] and leader or batches[i]
    shared[batches[i]] = leader
  end
  for _, timer in ipairs(timers) do
    timer:begin(shared[timer.batch])
  end
end

local function sample_until_settled(all, baseline, opts)
  local timers, first = still_in(all), all[1]
  if #timers == 0 then
    return
  end
  local seconds_each, next_check, fastest = 0, FEWEST_TO_SETTLE, math.huge
  for round = 1, math.max(opts.max_samples, opts.min_samples) do
    local start, count = native.clock(), #timers
    run_round(timers, round - 1)
    timers = still_in(timers)
    if #timers == 0 then
      return
    end
    seconds_each = seconds_each + (native.clock() - start) / count
    fastest = first.out and 0 or math.min(fastest, first.times[round])
    if round >= opts.min_samples and fastest > (opts.cutoff or math.huge) then
      return
    elseif round >= opts.min_samples and seconds_each >= opts.min_time then
      if seconds_each >= opts.max_time then
        return
      elseif round >= next_check then
        if settled(timers, baseline, opts.settle) then
          return
        end
        next_check = round * RECHECK_GROWTH
      end
    end
  end
end

--- A function to time, with what it needs of its own. No hook is timed. A span goes: `before_sample`,
--- `before_call`, `reset`, the timed calls, `after_sample`. With `rewind`, unless the mode is "cold", an
--- untimed call, `rewind` and `reset` again come just before the timed calls.
---@class gpu.Timed
---@field run function
---@field warmed? boolean it has been called already, so it needs no first untimed call
---@field before_sample? fun(calls: integer) before every span, and before every warm-up call
---@field before_call? function
---@field reset? function
---@field call_again? function makes the last call again, which a short one needs before a cold span
---@field rewind? function gives the outputs their start again, after the call that warms the cache
---@field after_sample? fun(calls: integer): boolean after every span; false puts the function out
---@field flops? number
---@field bytes? number

--- The stopping rule for `opts`. A default gives way to a limit that the caller set.
local function stopping_rule(opts)
  local rule = tables.merge(STOP_DEFAULTS, opts)
  rule.min_time = opts.min_time or math.min(rule.min_time, rule.max_time)
  rule.min_samples = opts.min_samples or math.min(rule.min_samples, rule.max_samples)
  return rule
end

--- Warms the functions up, then times them in turns. One that `after_sample` puts out is not called again,
--- and has false for its timing and its times. One whose work escapes its spans has false for its times, and
--- only a `fault` for its timing.
---@param list gpu.Timed[]
---@param opts gpu.TimingOptions checked, with the defaults of `METHOD_RULES` filled in
---@param baseline? integer the function whose ratios to the others decide when to stop
---@return (gpu.Timing|false)[] timings
---@return (gpu.Samples|false)[] times each function's samples; those with one index come from one round
function timing.measure(list, opts, baseline)
  if counts.is_emulated() then
    return counts.measure(list, opts)
  end
  local timers = {}
  for i, timed in ipairs(list) do
    timers[i] = Timer.new(tables.merge(opts, timed))
  end
  begin_alike(still_in(timers))
  sample_until_settled(timers, timers[baseline], stopping_rule(opts))
  local health, machine = native.health(), info()
  local idle = (opts.idle_processes or 0) + worker.spare_count()
  health.other_processes = health.other_processes and health.other_processes - idle
  local timings, times = {}, {}
  for i, timer in ipairs(timers) do
    local kernels = opts.kernels and machine.arch and not timer.out and timer:trace() or nil
    if timer.out then
      timings[i], times[i] = timer.fault and {fault = timer.fault} or false, false
    else
      local result, deafness = timer:result()
      result.kernels = kernels
      result.stopped_early = i == 1 and result.min > (opts.cutoff or math.huge) or nil
      result.warnings = warnings.of(result, health, machine, deafness)
      result.fault = faults.of_rates(result, opts.mode, machine)
      timings[i], times[i] = result, timer.times
    end
  end
  return timings, times
end

--- Copies a timing into a row of results, in place of any earlier one. The check's warning stays first.
--- What a `fault` means for the row is the caller's to say.
---@param row gpu.Row
---@param result gpu.Timing
function timing.record(row, result)
  for _, field in ipairs {"host_time", "gate_timed_out", "tick", "kernels"} do
    row[field] = nil
  end
  for field, value in pairs(result) do
    if field ~= "fault" then
      row[field] = value
    end
  end
  row.warnings = {table.unpack(result.warnings or {})}
  if row.check_warning then
    table.insert(row.warnings, 1, row.check_warning)
  end
end

return timing
