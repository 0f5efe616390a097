--- Narrows a failure down by further runs: to the smallest case, and to a rule on the sizes.
local sizes = require "gpu.problem.sizes"
local tables = require "gpu.tables"

local narrow = {}

--- A fault, with the request that showed it.
---@class gpu.conformance.Failure: gpu.judge.Reply
---@field request gpu.judge.Request

local SHRINKING_BUDGET = 3 -- of the costs below, each of which is about a second
local EMULATED_A_SECOND = 1 << 24 -- instructions

--- A crash costs a new process, and a wrong result the calls that explain it. A race comes and goes, so it is
--- not worth following far.
local function cost(problem, p, fault)
  if fault.kind == "crash" or fault.kind == "race" or fault.kind == "timeout" then
    return fault.kind == "timeout" and math.huge or 1
  end
  return (sizes.are_large(problem, p) and 0.1 or 0.01) + (fault.instructions or 0) / EMULATED_A_SECOND
end

--- The same kind of fault in a case in which no parameter can be made plain and no size be lowered by one,
--- or as near to that as the budget allows.
---@param problem gpu.Problem
---@param try fun(request: gpu.judge.Request): gpu.judge.Reply
---@param failure gpu.conformance.Failure
---@return gpu.conformance.Failure
function narrow.shrink(problem, try, failure)
  local spent, tried = 0, {[sizes.text(problem, failure.request.p)] = true}
  local function fails_too(changes)
    local p = sizes.fit(problem, tables.merge(failure.request.p, changes))
    if not p or spent >= SHRINKING_BUDGET or tried[sizes.text(problem, p)] then
      return false
    end
    tried[sizes.text(problem, p)] = true
    local request = tables.merge(failure.request, {p = p})
    local fault = try(request)
    spent = spent + (fault.kind and cost(problem, p, fault) or 0)
    if fault.kind == failure.kind then
      failure = tables.merge({names = failure.names}, fault, {request = request})
      return true
    end
  end

  local function bisect(name)
    local passes = problem.sizes[name][1]
    passes = fails_too {[name] = passes} and math.huge or passes
    while passes + 1 < failure.request.p[name] do
      local middle = (passes + failure.request.p[name]) // 2
      passes = fails_too {[name] = middle} and passes or middle
    end
  end

  repeat -- a size may shrink further once another has
    local before = failure
    for _, name in ipairs(tables.sorted_keys(problem.vary)) do
      fails_too {[name] = problem.vary[name][1]}
    end
    for _, name in ipairs(sizes.names(problem)) do
      bisect(name)
    end
  until failure == before
  return failure
end

local LARGEST_TILE = 256

local function whole_tiles(p, tiles)
  for name, tile in pairs(tiles) do
    if p[name] % tile ~= 0 then
      return false
    end
  end
  return true
end

local function any_whole(list, tiles)
  for _, p in ipairs(list) do
    if whole_tiles(p, tiles) then
      return true
    end
  end
  return false
end

--- Tiles along the fewest sizes such that the cases of whole tiles are just those that passed, if any are.
---@param problem gpu.Problem
---@param passed table[] the `p` of each case
---@param failed table[] the `p` of each case
---@return table<string, integer>? tiles by size; none is 1
function narrow.tiles(problem, passed, failed)
  local tiles = {}
  for _, name in ipairs(sizes.names(problem)) do
    local bits = LARGEST_TILE
    for _, p in ipairs(passed) do
      bits = bits | p[name]
    end
    tiles[name] = bits & -bits -- the highest power of two that divides them all
  end
  if #passed < 2 or any_whole(failed, tiles) then
    return nil
  end
  for _, name in ipairs(sizes.names(problem)) do
    tiles[name] = any_whole(failed, tables.merge(tiles, {[name] = 1})) and tiles[name] or nil
  end
  return tiles
end

return narrow
