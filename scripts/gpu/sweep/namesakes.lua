--- Keeps apart the sweeps that share a journal and a name. Readers take a point's last row, which is right
--- when a script was edited and run again. It is wrong for two sweeps of one script, and for the unnamed
--- sweeps of two scripts, so the later of those goes into the journal under a longer name.
local points = require "gpu.report.points"
local script = require "gpu.script"
local system = require "gpu.system"

local namesakes = {}

--- Which sweep a run belongs to.
---@class gpu.Origin
---@field name string as the spec gives it
---@field number integer 2 for the second sweep of that name in one run of a script
---@field script? string the name of the script's file, if the sweep has no name

local UNNAMED = "sweep"

-- By running chunk, then by journal and name: for each number, the sweeps that have taken it.
local taken = setmetatable({}, {__mode = "k"})

--- The values of each axis, as sets of texts.
local function levels_of(spaces)
  local levels = {}
  for _, space in ipairs(spaces) do
    for _, axis in ipairs(space.axes) do
      levels[axis] = {}
      for _, value in ipairs(space:levels(axis)) do
        levels[axis][points.value_text(value)] = true
      end
    end
  end
  return levels
end

local function overlap(a, b)
  for text in pairs(a) do
    if b[text] then
      return true
    end
  end
  return false
end

--- Whether two sweeps are pieces of one: they have the same code, or cover different values of the same axes.
local function go_together(a, b)
  if a.recipe == b.recipe then
    return true
  end
  for axis, texts in pairs(a.axes == b.axes and a.levels or {}) do
    if not overlap(texts, b.levels[axis]) then
      return true
    end
  end
  return false
end

local function take_number(groups, sweep)
  for number, group in ipairs(groups) do
    local fits = true
    for _, other in ipairs(group) do
      fits = fits and go_together(sweep, other)
    end
    if fits then
      table.insert(group, sweep)
      return number
    end
  end
  table.insert(groups, {sweep})
  return #groups
end

--- The origin of a sweep that is about to run. Each entry at the REPL counts as a new run of a script.
---@param path string of its journal
---@param spec gpu.SweepSpec
---@param keys gpu.Keys
---@param problems gpu.Space
---@param params gpu.Space
---@return gpu.Origin
function namesakes.origin(path, spec, keys, problems, params)
  local chunk = script.running()
  if not chunk then
    return {name = spec.name, number = 1}
  end
  local file = (system.real_path(system.parent(path)) or "") .. "/" .. path:match("[^/]*$")
  local place = table.concat({file, spec.name, spec.mode, spec.clock}, "\0")
  taken[chunk] = taken[chunk] or {}
  taken[chunk][place] = taken[chunk][place] or {}
  local number = take_number(taken[chunk][place], {
    recipe = keys.points,
    axes = table.concat(problems.axes, " ") .. "|" .. table.concat(params.axes, " "),
    levels = levels_of({problems, params}),
  })
  local source = debug.getinfo(chunk, "S").source:match("^@.-([^/]*)$")
  return {name = spec.name, number = number, script = spec.name == UNNAMED and source or nil}
end

--- The name that a sweep's rows have in the journal: "sweep", "sweep (2)" or "sweep (other.lua)".
---@param origin gpu.Origin
---@param first_script? string the first to have written an unnamed sweep there
---@return string
function namesakes.label(origin, first_script)
  local marks = {first_script and origin.script ~= first_script and origin.script or nil}
  marks[#marks + 1] = origin.number > 1 and tostring(origin.number) or nil
  return marks[1] and ("%s (%s)"):format(origin.name, table.concat(marks, ", ")) or origin.name
end

return namesakes
