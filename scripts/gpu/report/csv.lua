local points = require "gpu.report.points"
local schema = require "gpu.report.schema"
local tables = require "gpu.tables"

-- The columns after the name and the axes. Every file has them all, so that files can be joined.
local FIELDS = {
  "status", "baseline", "checked", "rank", "median", "min", "max", "noise", "samples", "tflops", "gbps",
  "speedup", "error", "registers", "spill_bytes", "clock_mhz", "message", "warnings", "machine",
  "kind",
}

local function cell(value)
  if value == nil then
    return ""
  elseif type(value) == "number" then
    return points.value_text(value)
  end
  local text = points.value_text(value):gsub("^[-=+@\t\r]", "'%0") -- or a spreadsheet runs it as a formula
  return text:find('[",\r\n]') and '"' .. text:gsub('"', '""') .. '"' or text
end

local function line(axes, name, point, fields)
  local cells = {cell(name)}
  for _, axis in ipairs(axes) do
    cells[#cells + 1] = cell(point[axis])
  end
  for _, field in ipairs(FIELDS) do
    cells[#cells + 1] = cell(fields[field])
  end
  return table.concat(cells, ",") .. "\r\n"
end

local function all_axes(documents)
  local axes, seen = {}, {}
  for _, document in ipairs(documents) do
    for _, names in ipairs({document.problems, document.params}) do
      for _, axis in ipairs(names) do
        axes[#axes + 1], seen[axis] = not seen[axis] and axis or nil, true
      end
    end
  end
  return axes
end

local function header(axes)
  local fields, titles = {}, {}
  for _, field in ipairs(FIELDS) do
    fields[field] = field
  end
  for _, axis in ipairs(axes) do
    titles[axis] = (fields[axis] or axis == "name") and "point." .. axis or axis
  end
  return line(axes, "name", titles, fields)
end

--- The results as CSV (RFC 4180): a line for each row, with times in seconds.
---@param documents gpu.Document[]
---@return string
return function(documents)
  local axes = all_axes(documents)
  local lines = {header(axes)}
  for _, document in ipairs(documents) do
    for _, row in ipairs(document.rows) do
      local extra = {warnings = table.concat(row.warnings, "; "), machine = document.machine.name}
      lines[#lines + 1] = line(axes, row.name, row.point, schema.with_kind(tables.merge(row, extra)))
    end
  end
  return table.concat(lines)
end
