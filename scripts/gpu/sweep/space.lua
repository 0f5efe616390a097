--- A set of points that is addressed by index, so that a large one is never listed.
local options = require "gpu.options"
local points = require "gpu.report.points"

---@class gpu.Space
---@field axes string[] sorted
---@field size integer
---@field values? table<string, any[]> each axis's values, if the space is their product
---@field private list? table[] else the points themselves
local Space = {}
Space.__index = Space

local function check_list(what, list)
  options.argument("sweep", what, list, {type = "table"})
  if #list == 0 or #list ~= #options.sorted_keys(list) then
    options.fail("sweep: %s must be a list with at least one value and no gaps", what)
  end
  local seen = {}
  for _, value in ipairs(list) do
    local text = points.value_text(value)
    if seen[text] then
      options.fail("sweep: %s lists %s twice", what, text)
    end
    seen[text] = true
  end
end

local function axis_names(field, named)
  local axes = options.sorted_keys(named)
  for _, axis in ipairs(axes) do
    options.argument("sweep", "the name of an axis in " .. field, axis, {type = "string"})
  end
  return axes
end

local function from_list(field, list)
  check_list(field, list)
  local named = {}
  for i, point in ipairs(list) do
    for axis in pairs(options.argument("sweep", ("%s[%d]"):format(field, i), point, {type = "table"})) do
      named[axis] = true
    end
  end
  return {axes = axis_names(field, named), size = #list, list = list}
end

local function from_axes(field, values)
  local axes, size = axis_names(field, values), 1
  for _, axis in ipairs(axes) do
    check_list(field .. "." .. axis, values[axis])
    if size > math.maxinteger // #values[axis] then
      options.fail("sweep: %s has more than 2^63 points", field)
    end
    size = size * #values[axis]
  end
  return {axes = axes, size = size, values = values}
end

--- The space that a spec's `problems` or `params` describes: lists by axis name, or a list of points.
--- With no axes it has one point, the empty one.
---@param field string which of the two, for errors
---@param description table
---@return gpu.Space
function Space.new(field, description)
  local build = description[1] ~= nil and from_list or from_axes
  return setmetatable(build(field, description), Space)
end

--- A new table with the point at `index`, from 1 to `size`. The last axis varies fastest.
---@param index integer
---@return table<string, any>
function Space:at(index)
  if self.list then
    return options.merge(self.list[index])
  end
  local point, rest = {}, index - 1
  for a = #self.axes, 1, -1 do
    local values = self.values[self.axes[a]]
    point[self.axes[a]], rest = values[rest % #values + 1], rest // #values
  end
  return point
end

return Space
