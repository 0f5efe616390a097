--- The sizes beyond those that are quick to check with no GPU. A grid that is too small, or a cap on a loop,
--- shows only there. So they are approached with brief cases, and those that stay out of reach are reported.
local native = require "gpu.native"
local sizes = require "gpu.problem.sizes"
local tables = require "gpu.tables"

local largest = {}

-- The work may grow with the square of a size, so each step is small, and follows one that was quick.
local GROWTH, QUICK = 4, 1 << 22 -- times; emulated instructions
local BRIEF_SHARE = 1 / 8 -- of the calls of a whole case

--- The place of the first case that has the most of a size.
local function place_of_most(list, name)
  local place = 1
  for i, p in ipairs(list) do
    place = p[name] > list[place][name] and i or place
  end
  return place
end

--- The most of a size that was wanted, if that is more than has passed.
local function goal_of(run, name)
  local wanted = run.too_large[place_of_most(run.too_large, name)]
  local reached = run.passed[place_of_most(run.passed, name)]
  return wanted and reached and wanted[name] > reached[name] and wanted[name] or nil
end

--- An iterator over requests. Each depends on how the run has gone by then.
---@param problem gpu.Problem
---@param run gpu.conformance.Run
---@return fun(): gpu.judge.Request?
function largest.requests(problem, run)
  return coroutine.wrap(function()
    for _, name in ipairs(sizes.names(problem)) do
      local place, share = place_of_most(run.passed, name), BRIEF_SHARE
      while goal_of(run, name) do
        local last, cost = run.passed[place], share * (run.verdicts[place].instructions or 0)
        local size = math.min(GROWTH * last[name] + 1, goal_of(run, name))
        local p = sizes.fit(problem, tables.merge(last, {[name] = size}))
        if cost == 0 or cost > QUICK or not p or p[name] <= last[name] or sizes.are_large(problem, p) then
          break
        end
        place, share = #run.passed + 1, 1
        coroutine.yield {name = "fn", p = p, harsh = sizes.are_roomy(problem, p), brief = true}
        if not run.passed[place] then
          break
        end
      end
    end
  end)
end

--- What a run that passed has not reached, in words: "n above 4099".
---@param problem gpu.Problem
---@param run gpu.conformance.Run
---@return string?
function largest.untried(problem, run)
  local parts = {}
  for _, name in ipairs(sizes.names(problem)) do
    local reached = run.passed[place_of_most(run.passed, name)][name]
    parts[#parts + 1] = goal_of(run, name) and ("%s above %d"):format(name, reached)
  end
  local remedy = native.device():find("^cuda") and "" or ", which takes a GPU"
  return parts[1] and table.concat(parts, " or ") .. remedy
end

return largest
