--- The workers of a sweep, and the jobs that share them. A job is a coroutine that calls `build` and `time`
--- as if it had the workers to itself.
local options = require "gpu.options"
local system = require "gpu.system"
local worker = require "gpu.worker"

---@class gpu.crew.Request
---@field job thread
---@field method string
---@field argument gpu.crew.Argument

--- Gives a method's argument when a worker is free, or nil to call it off. A second result is a test that
--- calls it off later, at any time when it is compiling.
---@alias gpu.crew.Argument fun(): any, (fun(): boolean?)?

---@class gpu.crew.Team Workers of one kind.
---@field idle gpu.Worker[] the latest to have finished is last, so that no more start than are needed
---@field waiting gpu.crew.Request[]
---@field busy integer

---@class gpu.Crew
---@field jobs integer those that have begun and not ended
---@field room integer how many jobs it takes to keep every worker busy
---@field on_wait? fun(compiles: integer) is called often while the workers are busy
---@field private spec gpu.WorkerSpec
---@field private builders gpu.crew.Team
---@field private timers gpu.crew.Team
---@field private workers gpu.Worker[]
---@field private serving table<gpu.Worker, {team: gpu.crew.Team, job: thread, is_unwanted: function?}>
---@field private needs_quiet boolean compiling would disturb the clock, so the teams take turns
local Crew = {}
Crew.__index = Crew

local JOBS_FOR_A_WORKER = 4
local TICK_SECONDS = 0.1 -- between looks at the budget and the progress, while no worker speaks

---@private
function Crew:hire(module, parcel, devices, quiet)
  local team = {idle = {}, waiting = {}, busy = 0}
  for i, device in ipairs(devices) do
    local opts = {device = device, quiet = quiet, compile_timeout = self.spec.compile_timeout}
    team.idle[#devices + 1 - i] = worker.new(module, parcel, opts)
    table.insert(self.workers, team.idle[#devices + 1 - i])
  end
  return team
end

--- Copies the spec's functions, and starts nothing yet. Closing the crew kills its workers.
---@param spec gpu.WorkerSpec
---@param devices string[]
---@param jobs? integer how many may compile at once
---@return gpu.Crew
function Crew.new(spec, devices, jobs)
  local self = setmetatable({spec = spec, jobs = 0, workers = {}, serving = {}}, Crew)
  self.needs_quiet = devices[1] == "cpu" or spec.clock == "wall"
  local parcel, benches = worker.parcel("sweep", spec), {}
  local spare_cores = math.max(1, system.cores() - (self.needs_quiet and 0 or #devices))
  for i = 1, spec.kernel and (jobs or spare_cores) or 0 do
    benches[i] = devices[1]
  end
  self.builders = self:hire("gpu.sweep.builder", parcel, benches, true)
  self.timers = self:hire("gpu.sweep.runner", parcel, devices, false)
  self.room = #benches > 0 and JOBS_FOR_A_WORKER * #self.workers or #devices
  return self
end

--- Kills the workers.
function Crew:__close()
  for _, member in ipairs(self.workers) do
    member:kill() -- all at once, since each may take a while to go
  end
  for _, member in ipairs(self.workers) do
    member:stop()
  end
end

---@private
function Crew:resume(job, ...)
  local ok, problem = coroutine.resume(job, ...)
  if not ok then
    error(problem, 0)
  end
  self.jobs = self.jobs - (coroutine.status(job) == "dead" and 1 or 0)
end

--- Begins a job.
---@param fn function
function Crew:begin(fn)
  self.jobs = self.jobs + 1
  self:resume(coroutine.create(fn))
end

local function request(team, method, argument)
  table.insert(team.waiting, {job = coroutine.running(), method = method, argument = argument})
  return coroutine.yield()
end

--- In a job: has a method of gpu.sweep.builder called.
---@param method string
---@param argument gpu.crew.Argument
---@return gpu.worker.Outcome? outcome nil if it was called off
function Crew:build(method, argument)
  return request(self.builders, method, argument)
end

--- In a job: the same for a method of gpu.sweep.runner.
---@param method string
---@param argument gpu.crew.Argument
---@return gpu.worker.Outcome?
function Crew:time(method, argument)
  return request(self.timers, method, argument)
end

---@private
function Crew:dispatch(team)
  while #team.waiting > 0 and #team.idle > 0 do
    local call = table.remove(team.waiting, 1)
    local argument, is_unwanted = call.argument()
    if argument == nil then
      self:resume(call.job)
    else
      local member = table.remove(team.idle)
      self.serving[member] = {team = team, job = call.job, is_unwanted = is_unwanted}
      team.busy = team.busy + 1
      member:start(call.method, argument, self.spec.timeout)
    end
  end
end

--- Frees a worker, and lets its job go on.
---@private
---@param outcome gpu.worker.Outcome? nil if the call was called off
function Crew:release(member, outcome)
  local call = self.serving[member]
  self.serving[member], call.team.busy = nil, call.team.busy - 1
  table.insert(call.team.idle, member)
  self:resume(call.job, outcome)
end

--- Takes a busy worker's outcome if it has one, and kills it if it is compiling what is no longer wanted.
---@private
---@return boolean compiling whether it is left compiling
function Crew:attend(member)
  local outcome, call = member:finished(), self.serving[member]
  local compiling = call.team == self.builders or member:is_compiling()
  if outcome and not outcome.doing and outcome.status ~= "crash" and outcome.status ~= "timeout" then
    options.fail("sweep: a worker could not start: %s", outcome.message)
  elseif outcome then
    self:release(member, outcome)
  elseif compiling and call.is_unwanted and call.is_unwanted() then
    member:stop()
    self:release(member, nil)
  else
    return compiling
  end
  return false
end

--- Hands out work, waits until some of it is done, and lets those jobs go on.
---@private
function Crew:advance()
  local builders, timers = self.builders, self.timers
  if not self.needs_quiet or timers.busy == 0 and (builders.busy > 0 or #timers.waiting == 0) then
    self:dispatch(builders)
  end
  if not self.needs_quiet or builders.busy == 0 then
    self:dispatch(timers)
  end
  local busy = {}
  for _, member in ipairs(self.workers) do
    busy[#busy + 1] = self.serving[member] and member or nil
  end
  worker.wait(busy, #busy > 0 and TICK_SECONDS or 0)
  local compiles = 0
  for _, member in ipairs(busy) do
    compiles = compiles + (self:attend(member) and 1 or 0)
  end
  if self.on_wait then
    self.on_wait(compiles)
  end
end

--- Works until no more than this many jobs are left.
---@param left integer
function Crew:wait(left)
  while self.jobs > left do
    self:advance()
  end
end

return Crew
