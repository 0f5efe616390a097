--- The service of the workers that measure points: restores the data, runs, checks, times. It knows nothing
--- of the space or of other rows.
local Fixture = require "gpu.sweep.fixture"
local Trial = require "gpu.check.trial"
local edition = require "gpu.sweep.edition"
local interrupt = require "gpu.interrupt"
local kernel = require "gpu.kernel"
local native = require "gpu.native"
local options = require "gpu.options"
local script = require "gpu.script"
local stamp = require "gpu.sweep.stamp"
local status = require "gpu.status"
local tables = require "gpu.tables"
local timing = require "gpu.timing"
local worker = require "gpu.worker"

---@class gpu.Task One thing to measure.
---@field problem table
---@field point table the problem with the params
---@field baseline? boolean run the spec's `baseline` on this point's data, and not its `run`
---@field cutoff? number seconds; a point that takes longer cannot win

---@class gpu.WorkerSpec: gpu.SweepSpec
---@field arch? string the GPU's
---@field idle_processes? table<string, integer> by device: 1 if the parent has a context there

---@class gpu.Runner
---@field private spec gpu.WorkerSpec
---@field private fixture? gpu.Fixture the latest
---@field private stamps table<string, string> by file: the libraries opened, and stray kernels' sources
---@field private prepared? gpu.Entrant the one that the data was last readied for
---@field private heartbeat_due number
---@field private in_kernel? boolean whether the spec's `kernel` is running
---@field private in_setup? boolean likewise `setup` or `expect`
local Runner = {}
Runner.__index = Runner

-- A point needs only a rough time, since those that could win are timed again, more finely.
local POINT_STOP = {settle = 0.02, min_time = 0, max_time = 0.03}
local FINAL_STOP = {settle = 0.005, min_time = 0, max_time = 0.1, min_samples = 8}

local SLOW_STEP = 10 -- times the time-out: for making data and answers, and for checking
local HEARTBEATS = 20 -- in one time-out, at most

---@private
---@param task gpu.Task
---@return gpu.Trial
function Runner:trial_for(task)
  worker.progress("setup", SLOW_STEP * self.spec.timeout)
  if not (self.fixture and self.fixture:serves(task.problem, task.point)) then
    self.fixture, self.prepared = nil, nil -- so that the collector can make room for the next
    self.in_setup = true
    self.fixture = Fixture.new(self.spec, task.problem, task.point)
    self.in_setup = false
  end
  return self.fixture.trial
end

local function amount(spec, field, p)
  if type(spec[field]) ~= "function" then
    return spec[field]
  end
  return options.argument("sweep", "the result of " .. field, spec[field](p), {type = "number", min = 0})
end

--- A task that is ready to run.
---@class gpu.Contender: gpu.Entrant
---@field trial gpu.Trial
---@field prepare fun() restores the data, and calls the spec's `prepare`
---@field verify fun(): gpu.Verdict
---@field made_outputs fun(): boolean whether it has put outputs of its own in the data

--- Readies a task to run on pristine data.
---@private
---@param task gpu.Task
---@return gpu.Contender
function Runner:bind(task)
  local spec, p, k = self.spec, tables.merge(task.point), nil
  if spec.kernel and not task.baseline then
    worker.progress("kernel", spec.compile_timeout)
    self.in_kernel = true
    k = spec.kernel(p)
    self.in_kernel = false
  end
  local trial, run, d = self:trial_for(task), task.baseline and spec.baseline or spec.run, {}
  local entrant = {flops = amount(spec, "flops", p), bytes = amount(spec, "bytes", p), trial = trial}
  function entrant.prepare()
    d, self.prepared = trial:restore(), entrant
    worker.progress("run", spec.timeout)
    if spec.prepare and not task.baseline then
      local _ <close> = Trial.poisoning()
      spec.prepare(d, p, k)
    end
  end
  entrant.prepare()
  function entrant.before_call()
    if spec.prepare and self.prepared ~= entrant then
      entrant.prepare() -- a rival in the final may have put its own values in a workspace or a constant
    end
    self:heartbeat()
  end
  function entrant.run()
    run(d, p, k)
  end
  entrant.reset = spec.reset and function()
    spec.reset(d, p, k)
  end
  function entrant.verify()
    worker.progress("the check", SLOW_STEP * spec.timeout)
    return trial:verify(d, d, p)
  end
  function entrant.made_outputs()
    return not trial:owns_outputs(d)
  end
  return entrant
end

--- Starts the time-out afresh, so that it is for each call and not for a whole timing.
---@private
function Runner:heartbeat()
  if native.clock() >= self.heartbeat_due then
    worker.progress("run", self.spec.timeout)
    self.heartbeat_due = native.clock() + self.spec.timeout / HEARTBEATS
  end
end

---@private
---@param entrants gpu.Entrant[]
---@param stop table
function Runner:time(entrants, stop)
  local spec = self.spec
  self.heartbeat_due = -math.huge
  return timing.measure(entrants, tables.merge(stop, spec.timing, {
    mode = spec.mode,
    clock = spec.clock,
    repeats = spec.repeats,
    idle_processes = spec.idle_processes[native.device()],
  }), 1)
end

local function record_resources(row, launches)
  for _, launch in ipairs(launches) do
    row.registers = math.max(row.registers or 0, launch.registers)
    row.spill_bytes = math.max(row.spill_bytes or 0, launch.spill_bytes)
  end
end

---@private
---@param entrant gpu.Contender
---@return gpu.Verdict
function Runner:call_and_verify(entrant)
  worker.progress("run", self.spec.timeout)
  local _ <close> = Trial.poisoning()
  if entrant.reset then
    entrant.reset()
  end
  entrant.run()
  native.sync()
  return entrant.verify()
end

--- Checks a task again after its timing. A kernel that leaves a counter behind is right once, and then very
--- fast. And what `run` made at its first call was not poisoned, since the fill would count as its launch.
---@private
---@param entrant gpu.Contender
---@param row gpu.Row
---@return gpu.Row
function Runner:confirm(entrant, row)
  local stateful = false
  if not entrant.made_outputs() then
    if row.stopped_early then
      return row
    end
    entrant.trial:restore_outputs()
    stateful = self:call_and_verify(entrant).status ~= "ok"
    if not stateful then
      return row
    end
  end
  entrant.prepare()
  local verdict = self:call_and_verify(entrant)
  if verdict.status ~= "ok" then
    local resources = {registers = row.registers, spill_bytes = row.spill_bytes}
    return tables.merge(verdict, resources, {message = "when called again: " .. verdict.message})
  elseif stateful then
    row.check_warning = Trial.STATEFUL
    table.insert(row.warnings, 1, row.check_warning)
  end
  return row
end

--- Checks one task, and times it if it passes.
---@param task gpu.Task
---@return gpu.Row row without its name and point
function Runner:measure(task)
  local entrant = self:bind(task)
  if entrant.reset then
    entrant.reset()
  end
  local launches = native.launches(entrant.run)
  native.sync()
  local row = tables.merge(self.spec.expect and entrant.verify() or {status = "ok"})
  record_resources(row, launches)
  if row.status == "ok" then
    timing.record(row, self:time({entrant}, tables.merge(POINT_STOP, {cutoff = task.cutoff}))[1])
    return self.spec.expect and self:confirm(entrant, row) or row
  end
  return row
end

---@class gpu.Final
---@field timings gpu.Timing[]
---@field times number[][] the samples; those with one index come from one round

--- Times tasks that have passed their check again, in turns.
---@param tasks gpu.Task[]
---@return gpu.Final
function Runner:race(tasks)
  local entrants = {}
  for i, task in ipairs(tasks) do
    entrants[i] = self:bind(task)
  end
  local timings, times = self:time(entrants, FINAL_STOP)
  return {timings = timings, times = times}
end

--- Notes files that results depend on.
---@private
---@param files string[]
function Runner:depend_on(files)
  for _, file in ipairs(files) do
    self.stamps[file] = self.stamps[file] or stamp(file)
  end
end

---@class gpu.Attempt
---@field value? any what the method returned
---@field error? string or else raised
---@field transient boolean the error may come from outside the sweep: a missing input file, or a full card
---@field versions table<string, string> of the libraries opened so far, by name
---@field stamps table<string, string> by file
---@field sources gpu.Sources as `kernel` found them

--- Calls a method. Only a device fault or Ctrl-C is raised: any other error, like a result, depends on files.
---@return gpu.Attempt
function Runner:attempt(method, argument)
  local sources = {}
  self.in_kernel, self.in_setup = false, false
  function kernel.observer(made) -- what `kernel` returns is in the row's key; others' sources must be watched
    if self.in_kernel then
      edition.note(sources, made)
    else
      self:depend_on(made.files)
    end
  end
  local ok, result = xpcall(method, script.message, self, argument)
  kernel.observer = nil
  if not ok and (interrupt.requested() or status.of_error(result) == "crash") then
    error(result, 0)
  end
  native.sync() -- or the next point would be blamed for a fault in a kernel that this one had queued
  self:depend_on(native.library_files())
  return {
    [ok and "value" or "error"] = result,
    transient = not ok and (self.in_setup or result:find("out of memory", 1, true) ~= nil),
    versions = native.libraries(),
    stamps = self.stamps,
    sources = sources,
  }
end

---@param spec gpu.WorkerSpec
---@return table<string, function> methods
return function(spec)
  native.sync() -- makes the context now, before any time-out runs
  local runner, methods = setmetatable({spec = spec, stamps = {}}, Runner), {}
  for _, name in ipairs({"measure", "race"}) do
    methods[name] = function(argument)
      return runner:attempt(Runner[name], argument)
    end
  end
  return methods
end
