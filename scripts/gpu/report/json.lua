local format = require "gpu.format"
local json = require "gpu.json"
local options = require "gpu.options"
local points = require "gpu.report.points"

--- The point with each value that JSON has no scalar for replaced by its text.
local function plain_point(point)
  local plain = json.object({})
  for axis, value in pairs(point) do
    if type(value) == "number" and math.abs(value) < math.huge then
      plain[axis] = math.tointeger(value) or value
    elseif type(value) == "boolean" then
      plain[axis] = value
    else
      plain[axis] = format.utf8(points.value_text(value))
    end
  end
  return plain
end

--- The whole document as JSON.
---@param document gpu.Document
---@return string
return function(document)
  local rows, machine = {}, options.merge(document.machine)
  for i, row in ipairs(document.rows) do
    rows[i] = options.merge(row, {point = plain_point(row.point)})
    rows[i].message = row.message and format.utf8(row.message) -- a compiler may quote source in any encoding
  end
  machine.libraries = json.object(options.merge(machine.libraries))
  machine.environment = json.object(options.merge(machine.environment))
  return json.encode(options.merge(document, {rows = rows, machine = machine}), 2) .. "\n"
end
