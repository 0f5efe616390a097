--- gpu.problems: the problems of gpu/problems/ by name, each loaded when it is first asked for.
local index = require "gpu.catalogue.index"
local options = require "gpu.options"

--- The catalogue, `gpu.problems`: problems that are ready to judge a kernel, each with a baseline. `pairs`
--- walks them in alphabetical order. Tensors are contiguous, and the statements count indices from 0, as
--- kernels do.
---
---     local scan = gpu.problems.scan:with {dtype = "bf16"}
---     print(gpu.race({mine = function(d) d.y:copy(d.x:cumsum()) end}, {problem = scan, at = {n = 1000}}))
---@class gpu.Problems
---@field [string] gpu.Problem a name that is not listed here is an error
local problems = {}

local function find(_, name)
  if type(name) ~= "string" then
    return nil
  elseif not index.entry(name) then
    options.fail("gpu.problems: there is no problem %s%s", options.describe(name),
      options.suggest(name, index.names()))
  end
  return (require("gpu.problems." .. name))
end

local function each()
  local names, i = index.names(), 0
  return function()
    i = i + 1
    return names[i], problems[names[i]]
  end
end

return setmetatable(problems, {__name = "gpu.Problems", __index = find, __pairs = each})
