--- A set of points that is addressed by index, so that a large one is never listed.
local options = require "gpu.options"
local points = require "gpu.report.points"
local tables = require "gpu.tables"

---@class gpu.Space
---@field axes string[] sorted
---@field size integer
---@field values? table<string, any[]> each axis's values, if the space is their product
---@field list? table[] else the points themselves
local Space = {}
Space.__index = Space

local function check_list(caller, what, list)
  options.argument(caller, what, list, {type = "table"})
  if #list == 0 or #list ~= #tables.sorted_keys(list) then
    options.fail("%s: %s must be a list with at least one value and no gaps", caller, what)
  end
  local seen = {}
  for _, value in ipairs(list) do
    local text = points.value_text(value)
    if value ~= value then
      options.fail("%s: %s lists NaN", caller, what)
    elseif seen[text] then
      options.fail("%s: %s lists %s twice", caller, what, text)
    end
    seen[text] = true
  end
end

local function axis_names(caller, field, named)
  local axes = tables.sorted_keys(named)
  for _, axis in ipairs(axes) do
    options.argument(caller, "the name of an axis in " .. field, axis, {type = "string"})
  end
  return axes
end

local function from_list(caller, field, list)
  check_list(caller, field, list)
  local named = {}
  for i, point in ipairs(list) do
    for axis in pairs(options.argument(caller, ("%s[%d]"):format(field, i), point, {type = "table"})) do
      named[axis] = true
    end
  end
  return {axes = axis_names(caller, field, named), size = #list, list = list}
end

local function from_axes(caller, field, values)
  local axes, size = axis_names(caller, field, values), 1
  for _, axis in ipairs(axes) do
    check_list(caller, field .. "." .. axis, values[axis])
    if size > math.maxinteger // #values[axis] then
      options.fail("%s: %s has more than 2^63 points", caller, field)
    end
    size = size * #values[axis]
  end
  return {axes = axes, size = size, values = values}
end

--- The space that a spec's `problems` or `params` describes: lists by axis name, or a list of points.
--- With no axes it has one point, the empty one.
---@param field string which of the two, for errors
---@param description table
---@param caller? string the public function, if it is not `gpu.sweep`
---@return gpu.Space
function Space.new(field, description, caller)
  local build = description[1] ~= nil and from_list or from_axes
  return setmetatable(build(caller or "sweep", field, description), Space)
end

--- A new table with the point at `index`, from 1 to `size`. The last axis varies fastest.
---@param index integer
---@return table<string, any>
function Space:at(index)
  if self.list then
    return tables.merge(self.list[index])
  end
  local point, rest = {}, index - 1
  for a = #self.axes, 1, -1 do
    local values = self.values[self.axes[a]]
    point[self.axes[a]], rest = values[rest % #values + 1], rest // #values
  end
  return point
end

--- Numbers ascend, and come before the rest. What shows as an address has no order that lasts, so it keeps
--- the one given.
local function sorted_list(list)
  local entries = {}
  for i, value in ipairs(list) do
    local text = type(value) ~= "number" and points.value_text(value):gsub(": 0x%x+", "") or ""
    local number = type(value) == "number" and value or math.huge
    entries[i] = {value = value, number = number, text = text, place = i}
  end
  table.sort(entries, function(a, b)
    if a.number ~= b.number then
      return a.number < b.number
    end
    return a.text < b.text or a.text == b.text and a.place < b.place
  end)
  for i, entry in ipairs(entries) do
    entries[i] = entry.value
  end
  return entries
end

--- The same points, in an order that does not depend on how the lists were written.
---@return gpu.Space
function Space:sorted()
  local sorted = {axes = self.axes, size = self.size, list = self.list and sorted_list(self.list)}
  sorted.values = self.values and {}
  for axis, values in pairs(self.values or {}) do
    sorted.values[axis] = sorted_list(values)
  end
  return setmetatable(sorted, Space)
end

--- The values that an axis takes, sorted.
---@param axis string
---@return any[]
function Space:levels(axis)
  if self.values then
    return sorted_list(self.values[axis])
  end
  local values, seen = {}, {}
  for _, point in ipairs(self.list) do
    local text = points.value_text(point[axis])
    if point[axis] ~= nil and not seen[text] then
      values[#values + 1], seen[text] = point[axis], true
    end
  end
  return sorted_list(values)
end

--- The points that differ from one along a single axis, by 1, 2, 3, 6, 12... places. A list has none.
---@param index integer
---@return integer[] indices
function Space:neighbours(index)
  local found, stride = {}, 1
  for a = self.values and #self.axes or 0, 1, -1 do
    local count = #self.values[self.axes[a]]
    local place, step = (index - 1) // stride % count, 1
    while step < count do
      found[#found + 1] = step <= place and index - step * stride or nil
      found[#found + 1] = place + step < count and index + step * stride or nil
      step = step < 3 and step + 1 or 2 * step
    end
    stride = stride * count
  end
  return found
end

return Space
