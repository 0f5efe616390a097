--- With no GPU, the largest cases are too slow to check in full. But a grid that is too small shows only
--- there. So sizes grow towards them in brief cases, and the report says how far they got.
local sizes = require "gpu.problem.sizes"
local tables = require "gpu.tables"

local growth = {}

-- If the work is cubic a step costs eight times the one before, and it must still end within the time-out.
local MOST_COST, COST_A_SECOND = 1 << 23, 1 << 18 -- emulated instructions; the same, for each second allowed
local BRIEF_SHARE = 1 / 8 -- of the calls of a whole case
local MOST_OF_ONE, MOST_OF_SEVERAL = 1 << 21, 1 << 20 -- products of all sizes, by how many of them grow

local function product(p, names)
  local total = 1.0
  for _, name in ipairs(names) do
    total = total * p[name]
  end
  return total
end

--- The place of the first case in which some sizes have their greatest product.
local function place_of_most(list, names)
  local place = 1
  for i, p in ipairs(list) do
    place = product(p, names) > product(list[place], names) and i or place
  end
  return place
end

--- The top of each size's range.
local function tops_of(problem)
  local tops = {}
  for name, range in pairs(problem.sizes) do
    tops[name] = range[2] - range[2] % (problem.multiple_of[name] or 1)
  end
  return tops
end

--- The lists of sizes that grow together: each alone, and then all. A problem that lists its own cases gets
--- no others.
local function directions(problem)
  local list, free = {}, {}
  for _, name in ipairs(problem.cases and {} or sizes.names(problem)) do
    if problem.sizes[name][1] < problem.sizes[name][2] then
      table.insert(list, {name})
      table.insert(free, name)
    end
  end
  list[#list + 1] = #free > 1 and free or nil
  return list
end

--- `p` with the product of some sizes raised by about a factor, if the problem allows. Odd sizes come first.
local function grown(problem, p, names, factor)
  local tops, most = tops_of(problem), #names > 1 and MOST_OF_SEVERAL or MOST_OF_ONE
  for extra = 1, 0, -1 do
    local wanted = tables.merge(p)
    for _, name in ipairs(names) do
      wanted[name] = math.min(math.floor(p[name] * factor ^ (1 / #names)) + extra, tops[name])
    end
    local fitted = sizes.fit(problem, wanted)
    if fitted and product(fitted, names) > product(p, names) then
      return product(fitted, sizes.names(problem)) <= most and fitted or nil
    end
  end
end

local function grow(problem, run, names, most_cost)
  local place, share = place_of_most(run.passed, names), BRIEF_SHARE
  while run.passed[place] and #run.failed == 0 do
    local cost = share * (run.verdicts[place].instructions or 0)
    local p = cost > 0 and cost <= most_cost
      and grown(problem, run.passed[place], names, 8 * cost <= most_cost and 4 or 2)
    if not p then
      return
    end
    place, share = #run.passed + 1, 1
    coroutine.yield {name = "fn", p = p, harsh = sizes.are_roomy(problem, p), brief = true}
  end
end

--- An iterator over requests. Each depends on how the run has gone by then. Code that launches no kernel on
--- the emulator gets none, since its cost is not known.
---@param problem gpu.Problem
---@param run gpu.conformance.Run
---@param timeout number seconds for one call
---@return fun(): gpu.judge.Request?
function growth.requests(problem, run, timeout)
  return coroutine.wrap(function()
    for _, names in ipairs(directions(problem)) do
      grow(problem, run, names, math.min(MOST_COST, COST_A_SECOND * timeout))
    end
  end)
end

--- What a run that passed has not reached, in words: "rows above 4097, or rows x cols above 524288".
---@param problem gpu.Problem
---@param run gpu.conformance.Run
---@return string?
function growth.untried(problem, run)
  local parts, tops = {}, tops_of(problem)
  for _, names in ipairs(directions(problem)) do
    local reached = product(run.passed[place_of_most(run.passed, names)], names)
    if reached < product(tops, names) then
      table.insert(parts, ("%s above %.0f"):format(table.concat(names, " x "), reached))
    end
  end
  return parts[1] and table.concat(parts, ", or ")
end

return growth
