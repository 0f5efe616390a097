--- Describes a run's share of a sweep before it starts, so that readers can tell what it left undone.
local native = require "gpu.native"
local points = require "gpu.report.points"
local strategy = require "gpu.sweep.strategy"
local tables = require "gpu.tables"

local part = {}

local MOST_NAMED = 200 -- problems, in each of a journal's headers

--- Equal in every shard, however its lists were written.
local function plan_of(spec, problems, params)
  local spaces = {problems:sorted(), params:sorted()}
  local text = points.value_text({spec.strategy, spec.budget.points or 0,
    spaces[1].list or spaces[1].values, spaces[2].list or spaces[2].values})
  return native.digest((text:gsub(": 0x%x+", ""))):sub(-12)
end

--- How many of `total` cards a shard is dealt.
local function share(total, number, count)
  return total < number and 0 or (total - number) // count + 1
end

--- A part that has not begun.
---@param spec gpu.SweepSpec
---@param problems gpu.Space
---@param params gpu.Space
---@param shard? gpu.Shard
---@return gpu.SweepPart
function part.new(spec, problems, params, shard)
  local number, count = shard and shard.number or 1, shard and shard.count or 1
  local new = {plan = plan_of(spec, problems, params), shard = number, shards = count, order = {}}
  new.finished, new.points, new.begun = false, 0, 0
  local most, first, step = 1.0 * strategy.most_points(spec, params), 1, 1
  if spec.strategy == "search" then -- its shards are dealt whole problems
    first, step = number, count
  end
  new.problems = share(problems.size, first, step)
  if not spec.budget.seconds then
    new.planned = step > 1 and new.problems * most or share(problems.size * most, number, count)
    new.filtered = spec.where and true
  end
  local ordered = strategy.sorts(spec, shard) and problems:sorted() or problems
  for i = 1, math.min(new.problems, MOST_NAMED) do
    new.order[i] = points.text(ordered:at(first + (i - 1) * step))
  end
  return new
end

--- A copy of a part that has given rows to this many points.
---@param current gpu.SweepPart
---@param count integer
---@return gpu.SweepPart
function part.after(current, count)
  local copy = tables.merge(current, {points = count})
  copy.order = not copy.finished and copy.order or nil
  return copy
end

return part
