--- Measures points in this process: restores the data, runs, checks, times. It knows nothing of the space or
--- of other rows, and takes and returns plain data only.
local Fixture = require "gpu.sweep.fixture"
local interrupt = require "gpu.interrupt"
local native = require "gpu.native"
local options = require "gpu.options"
local status = require "gpu.status"
local timing = require "gpu.timing"

---@class gpu.Task One thing to measure.
---@field problem table
---@field point table the problem with the params
---@field baseline? boolean run the spec's `baseline` on this point's data, and not its `run`

---@class gpu.Runner
---@field private spec gpu.SweepSpec
---@field private fixture? gpu.Fixture the latest
---@field private context_is_dead? boolean
local Runner = {}
Runner.__index = Runner

-- A point needs only a rough time, since those that could win are timed again, more finely.
local POINT_STOP = {settle = 0.02, min_time = 0, max_time = 0.03}
local FINAL_STOP = {settle = 0.005, min_time = 0, max_time = 0.1, min_samples = 8}

--- A runner for a checked spec.
---@param spec gpu.SweepSpec
---@return gpu.Runner
function Runner.new(spec)
  return setmetatable({spec = spec}, Runner)
end

---@private
---@param task gpu.Task
---@return gpu.Trial
function Runner:trial_for(task)
  if not (self.fixture and self.fixture:serves(task.problem, task.point)) then
    self.fixture = nil -- so that the collector can make room for the next
    self.fixture = Fixture.new(self.spec, task.problem, task.point)
  end
  return self.fixture.trial
end

local function amount(spec, field, p)
  if type(spec[field]) ~= "function" then
    return spec[field]
  end
  return options.argument("sweep", "the result of " .. field, spec[field](p), {type = "number", min = 0})
end

--- Readies a task to run on pristine data.
---@private
---@param task gpu.Task
---@return gpu.Entrant entrant
---@return fun(): gpu.Verdict verify
function Runner:bind(task)
  local spec, p, k = self.spec, options.merge(task.point), nil
  if spec.kernel and not task.baseline then
    k = spec.kernel(p)
  end
  local trial = self:trial_for(task)
  local d, run = trial:restore(), task.baseline and spec.baseline or spec.run
  if spec.prepare and not task.baseline then
    spec.prepare(d, p, k)
  end
  local entrant = {flops = amount(spec, "flops", p), bytes = amount(spec, "bytes", p)}
  function entrant.run()
    run(d, p, k)
  end
  entrant.reset = spec.reset and function()
    spec.reset(d, p, k)
  end
  return entrant, function()
    return trial:verify(d, d, p)
  end
end

---@private
---@param stop table
---@return gpu.TimingOptions
function Runner:timing_options(stop)
  local spec = self.spec
  return options.merge(stop, spec.timing, {mode = spec.mode, clock = spec.clock, repeats = spec.repeats})
end

local function record_resources(row, launches)
  for _, launch in ipairs(launches) do
    row.registers = math.max(row.registers or 0, launch.registers)
    row.spill_bytes = math.max(row.spill_bytes or 0, launch.spill_bytes)
  end
end

---@private
---@param task gpu.Task
---@return gpu.Row
function Runner:check_and_time(task)
  local entrant, verify = self:bind(task)
  if entrant.reset then
    entrant.reset()
  end
  local launches = native.launches(entrant.run)
  native.sync()
  local row = options.merge(self.spec.expect and verify() or {status = "ok"})
  record_resources(row, launches)
  if row.status == "ok" then
    timing.record(row, timing.measure({entrant}, self:timing_options(POINT_STOP))[1])
  end
  return row
end

--- Calls a method, and turns any error but Ctrl-C into a status and a message.
---@private
---@return gpu.Row? failure nil if it succeeded
---@return any result
function Runner:attempt(method, ...)
  if self.context_is_dead then
    return {status = "error", message = "not run, because an earlier point killed the device's context"}
  end
  local ok, result = pcall(method, self, ...)
  if ok then
    return nil, result
  elseif interrupt.requested() then
    error(result, 0)
  end
  local failure = {status = status.of_error(result), message = tostring(result)}
  self.context_is_dead = failure.status == "crash"
  return failure
end

--- Checks and times one task. Whatever goes wrong becomes the row's status and message.
---@param task gpu.Task
---@return gpu.Row row without its name and point
function Runner:measure(task)
  local failure, row = self:attempt(self.check_and_time, task)
  return options.merge({checked = self.spec.expect ~= nil, warnings = {}}, failure or row)
end

---@private
---@param tasks gpu.Task[]
---@return gpu.Final
function Runner:race(tasks)
  local entrants = {}
  for i, task in ipairs(tasks) do
    entrants[i] = self:bind(task)
  end
  local timings, times = timing.measure(entrants, self:timing_options(FINAL_STOP), 1)
  return {timings = timings, times = times}
end

---@class gpu.Final
---@field timings gpu.Timing[]
---@field times number[][] the samples; those with one index come from one round

--- Times tasks that have passed their check again, in turns.
---@param tasks gpu.Task[]
---@return gpu.Final? final
---@return string? message why there is none
function Runner:retime(tasks)
  local failure, final = self:attempt(self.race, tasks)
  return final, failure and failure.message
end

return Runner
