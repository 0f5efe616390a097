--- What stands in for a gpu.Crew with `isolate = false`: each job runs at once, in this process.
local builder = require "gpu.sweep.builder"
local interrupt = require "gpu.interrupt"
local runner = require "gpu.sweep.runner"
local script = require "gpu.script"
local status = require "gpu.status"

---@class gpu.Solo: gpu.Crew
---@field private building? table<string, function>
---@field private running table<string, function>
---@field private context_is_dead? boolean
local Solo = {jobs = 0, room = 1}
Solo.__index = Solo

--- A crew of one.
---@param spec gpu.WorkerSpec
---@param keyed boolean whether a journal needs the kernels' digests; or else nothing is built ahead
---@return gpu.Solo
function Solo.new(spec, keyed)
  return setmetatable({building = keyed and builder(spec) or nil, running = runner(spec)}, Solo)
end

--- There is nothing to release.
function Solo.__close() end

--- No job is ever left to wait for.
function Solo.wait() end

--- Runs a job.
---@param fn function
function Solo.begin(_, fn)
  fn()
end

--- Calls a method, and turns any error but Ctrl-C into an outcome.
---@private
---@return gpu.worker.Outcome?
function Solo:attempt(method, argument)
  if argument == nil then
    return nil
  elseif self.context_is_dead then
    local message = "not run, because an earlier point killed the device's context"
    return {status = "error", message = message, again = true}
  end
  local ok, result = pcall(method, argument)
  if ok then
    return {status = "ok", value = result}
  elseif interrupt.requested() then
    error("interrupted", 0)
  end
  local message = script.message(result)
  self.context_is_dead = status.of_error(message) == "crash"
  return {status = status.of_error(message), message = message}
end

--- As a crew's.
---@param method string
---@param argument fun(): any
---@return gpu.worker.Outcome?
function Solo:build(method, argument)
  if method == "build" and self.building then
    return self:attempt(self.building.build, argument())
  end
  return {status = "ok", value = {}}
end

--- As a crew's.
---@param method string
---@param argument fun(): any
---@return gpu.worker.Outcome?
function Solo:time(method, argument)
  return self:attempt(self.running[method], argument())
end

return Solo
