--- The data and answers that the points of one problem share.
local Trial = require "gpu.check.trial"
local native = require "gpu.native"
local options = require "gpu.options"
local points = require "gpu.report.points"
local tables = require "gpu.tables"

---@class gpu.Fixture
---@field trial gpu.Trial
---@field private problem string
---@field private read table<string, boolean> the params that the data and answers depend on
---@field private point table the point that they were made for
local Fixture = {}
Fixture.__index = Fixture

--- 64-bit FNV-1a.
local function hash(text)
  local value = 0xcbf29ce484222325
  for i = 1, #text do
    value = (value ~ text:byte(i)) * 0x100000001b3
  end
  return value
end

--- Seeds both generators, until the returned value is closed.
local function reproducibly(seed)
  local generator = native.default_generator()
  local state, lua_seed = generator:state(), math.random(0)
  native.seed(seed)
  math.randomseed(seed)
  return setmetatable({}, {
    __close = function()
      generator:set_state(state)
      math.randomseed(lua_seed)
    end,
  })
end

--- The point as `setup` and `expect` see it. They seldom need a param, but may (the reference follows
--- `p.precision`, say), so the params that they read are noted in `read`.
local function watched(problem, point, read)
  return setmetatable(tables.merge(problem), {
    __index = function(_, axis)
      read[axis] = true
      return point[axis]
    end,
    __pairs = function()
      for axis in pairs(point) do
        read[axis] = true
      end
      return next, point, nil
    end,
  })
end

local function check_keys(what, keys, data)
  for _, key in ipairs(keys) do
    if data[key] == nil then
      local hint = options.suggest(key, tables.sorted_keys(data))
      options.fail("sweep: %s names %s, which setup did not make%s", what, options.describe(key), hint)
    end
  end
end

--- Runs `setup` and `expect`, with random numbers that depend on the problem alone.
---@param spec gpu.SweepSpec
---@param problem table
---@param point table the problem with the params of its first point
---@return gpu.Fixture
function Fixture.new(spec, problem, point)
  local read = {}
  local p = watched(problem, point, read)
  local _ <close> = reproducibly(hash(points.text(problem)))
  local _ <close> = Trial.poisoning()
  local data = {}
  if spec.setup then
    data = options.argument("sweep", "the result of setup", spec.setup(p), {type = "table"})
  end
  local trial = Trial.new(data)
  check_keys("scratch", spec.scratch, data)
  trial:allow_writes(spec.scratch)
  if spec.expect then
    local expected = spec.expect(data, p)
    if type(expected) ~= "table" or getmetatable(expected) or next(expected) == nil then
      local got = options.describe(expected)
      options.fail("sweep: expect must return answers by output name, such as {c = ...}, got %s", got)
    end
    trial:expect(expected)
  end
  return setmetatable({trial = trial, problem = points.text(problem), read = read, point = point}, Fixture)
end

--- Whether `setup` and `expect` would make the same for this point, and no other point has spoilt it.
---@param problem table
---@param point table
---@return boolean
function Fixture:serves(problem, point)
  local axes = tables.sorted_keys(self.read)
  return points.text(problem) == self.problem and points.text(point, axes) == points.text(self.point, axes)
    and self.trial:is_sound()
end

return Fixture
