--- `gpulua --point "n=1024 bm=64" script.lua`: one row of a sweep, alone and in this process, for a profiler.
local options = require "gpu.options"
local points = require "gpu.report.points"
local tables = require "gpu.tables"

local replay = {}

--- The point, as the command line gave it.
---@type string?
replay.wanted = nil

--- The point to replay in the sweep of this name, if any. "name: n=1024" spares sweeps of other names.
---@param name string
---@return string?
function replay.point_for(name)
  local addressee, point = (replay.wanted or ""):match("^([^=]-):%s+(.*)$")
  return not addressee and replay.wanted or addressee == name and point or nil
end

--- `text` without the point's words, if it has them all.
local function without(text, point)
  for _, axis in ipairs(tables.sorted_keys(point)) do
    local first, last = text:find(" " .. points.text(point, {axis}) .. " ", 1, true)
    if not first then
      return nil
    end
    text = text:sub(1, first) .. text:sub(last + 1)
  end
  return text
end

--- The point that accounts for most of the text (or the only one there is), and the rest of the text.
---@return table chosen
---@return string rest
local function pick(what, choices, text)
  local chosen, rest, shown = #choices == 1 and choices[1] or nil, text, {}
  for i, choice in ipairs(choices) do
    local left = without(text, choice)
    if left and #left < #rest then
      chosen, rest = choice, left
    end
    shown[#shown + 1] = i <= 8 and points.text(choice) or i == 9 and "..." or nil
  end
  if not chosen then
    options.fail("sweep: --point must give %s: one of %s", what, table.concat(shown, ", "))
  end
  return chosen --[[@as table]], rest
end

local function pick_from(space, text)
  if space.list then
    return pick("a listed point", space.list, text)
  end
  local point = {}
  for _, axis in ipairs(space.axes) do
    local choices = {}
    for i, value in ipairs(space.values[axis]) do
      choices[i] = {[axis] = value}
    end
    local chosen
    chosen, text = pick(axis, choices, text)
    point[axis] = chosen[axis]
  end
  return point, text
end

--- The task that a row's label names: "bk=8 n=1024", or for a baseline "n=1024 cublas".
---@param text string
---@param spec gpu.SweepSpec
---@param problems gpu.Space
---@param params gpu.Space
---@return gpu.Task
function replay.task(text, spec, problems, params)
  local problem, rest = pick_from(problems, " " .. text .. " ")
  if spec.baseline and rest:match("^%s*(.-)%s*$") == spec.baseline_name then
    return {problem = problem, point = tables.merge(problem, params:at(1)), baseline = true}
  end
  local values, unknown = pick_from(params, rest)
  if unknown:find("%S") then
    options.fail("sweep: --point has '%s', which is no value of an axis", unknown:match("^%s*(.*%S)"))
  end
  return {problem = problem, point = tables.merge(problem, values)}
end

return replay
