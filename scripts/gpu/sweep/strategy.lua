--- Which points of a problem are tried, and in what order.
local Search = require "gpu.sweep.search"
local shuffle = require "gpu.sweep.shuffle"

local strategy = {}

---@class gpu.Strategy
---@field next fun(self: gpu.Strategy): integer? a point's index; nil at the end, or until more has been heard
---@field hear fun(self: gpu.Strategy, index: integer, seconds: number?) of each point that `admits` accepted

local SEARCH_SHARE, FEWEST_SEARCHED, MOST_SEARCHED = 5, 32, 500

local function ignore() end

local function count_to(size)
  local index = 0
  return function()
    index = index + 1
    return index <= size and index or nil
  end
end

--- A strategy for one problem. It may offer points that `admits` rejects, so that the caller can watch the
--- clock while it looks for the few that are left.
---@param spec gpu.SweepSpec
---@param params gpu.Space
---@param admits fun(index: integer): any
---@return gpu.Strategy
function strategy.new(spec, params, admits)
  if spec.strategy == "search" then
    return Search.new(params, spec.seed, admits)
  end
  local order = spec.strategy == "grid" and count_to(params.size) or shuffle(params.size, spec.seed)
  return {next = order, hear = ignore}
end

--- Whether the axes' values are sorted first, so that the points do not depend on how the lists were written.
---@param spec gpu.SweepSpec
---@param shard? gpu.Shard
---@return boolean
function strategy.sorts(spec, shard)
  return shard ~= nil or spec.strategy ~= "grid"
end

--- The most points to try for one problem. A search with no budget takes a fifth of the space, within limits.
---@param spec gpu.SweepSpec
---@param params gpu.Space
---@return integer
function strategy.most_points(spec, params)
  local most = spec.budget.points or params.size
  if spec.strategy == "search" and next(spec.budget) == nil then
    most = math.max(FEWEST_SEARCHED, math.min(params.size // SEARCH_SHARE, MOST_SEARCHED))
  end
  return math.min(most, params.size)
end

return strategy
