--- The key of a row: a digest of all that made it, but for the files that the journal's headers list.
local cases = require "gpu.judge.cases"
local names = require "gpu.worker.names"
local native = require "gpu.native"
local pack = require "gpu.worker.pack"
local system = require "gpu.system"
local tables = require "gpu.tables"

---@class gpu.Keys
---@field points string the digest of what all points share
---@field private baselines string
local Keys = {}
Keys.__index = Keys

local COMMON = {"name", "version", "reset", "defaults", "flops", "bytes", "mode", "clock", "repeats",
  "kernels", "timing", table.unpack(cases.FIELDS)}

local build ---@type string?

local function build_digest()
  if not build then
    local program <close> = assert(io.open(system.executable(), "rb"))
    build = native.digest(program:read("a"))
  end
  return build
end

--- What would differ on another machine, but not on another card of the same model.
local function hardware(machine)
  local environment = tables.merge(machine.environment)
  environment.CUDA_VISIBLE_DEVICES = nil
  return {machine.name, environment, machine.arch and {machine.sm_count, machine.driver}}
end

--- The keys of a sweep on this machine.
---@param spec gpu.SweepSpec
---@param machine gpu.Info
---@return gpu.Keys
function Keys.new(spec, machine)
  local context = {build_digest(), hardware(machine), native.use(), names.additions()}
  local function digest(fields)
    local parts = {context}
    for _, list in ipairs({COMMON, fields}) do
      for _, field in ipairs(list) do
        parts[field] = spec[field]
      end
    end
    return pack.digest("sweep", parts)
  end
  return setmetatable({points = digest({"kernel", "prepare", "run"}), baselines = digest({"baseline"})}, Keys)
end

--- The key of a task's row.
---@param task gpu.Task
---@param kernels? string the digest of what `kernel` gave for it
---@return string
function Keys:of(task, kernels)
  local recipe, point = self.points, task.point
  if task.baseline then
    recipe, point = self.baselines, task.problem
  end
  local values = {}
  for axis, value in pairs(point) do
    values[axis] = type(value) == "number" and math.tointeger(value) or value
  end
  return native.digest(recipe .. pack.digest("sweep", values) .. (kernels or ""))
end

return Keys
