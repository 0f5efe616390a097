--- What a report for people shows, whatever its format: a caption, a table and notes, all as plain text.
local format = require "gpu.format"
local options = require "gpu.options"
local points = require "gpu.report.points"
local status = require "gpu.status"

local layout = {}

local MOST_NOTES = 10 -- of failures, and of warnings
local MOST_MESSAGE_LINES = 4

--- Whether the row is a sweep's baseline, which is measured beside the points but is not one of them.
---@param document gpu.Document
---@param row gpu.Row
---@return boolean
function layout.is_yardstick(document, row)
  return document.kind == "sweep" and row.baseline == true
end

local function label(document, row)
  if document.kind == "race" then
    return row.point.entrant
  elseif layout.is_yardstick(document, row) then
    return (("%s %s"):format(points.text(row.point), document.baseline_name):gsub("^ ", ""))
  end
  return points.text(row.point)
end

--- One line: what was measured, where and how, and whether it was checked.
---@param document gpu.Document
---@return string
function layout.caption(document)
  local checked, clocks = true, {}
  for _, row in ipairs(document.rows) do
    checked = checked and row.checked
    clocks.low = row.clock_mhz and math.min(clocks.low or math.huge, row.clock_mhz) or clocks.low
    clocks.high = row.clock_mhz and math.max(clocks.high or 0, row.clock_mhz) or clocks.high
  end
  local parts = {document.machine.name}
  if clocks.low then
    local low, high = ("%.0f"):format(clocks.low), ("%.0f"):format(clocks.high)
    parts[#parts + 1] = (low == high and low or low .. "-" .. high) .. " MHz"
  end
  parts[#parts + 1] = document.mode == "graph" and "graph replay" or document.mode .. " cache"
  parts[#parts + 1] = document.clock == "wall" and "wall clock" or nil
  parts[#parts + 1] = checked and "checked" or "unchecked"
  return ("%s: %s"):format(document.name, table.concat(parts, ", "))
end

local function figure(title, field, show)
  return {
    title = title,
    align = "right",
    cell = function(row)
      return row[field] and show(row[field])
    end,
  }
end

local function axis_column(document, axis)
  return {
    title = axis,
    cell = function(row)
      if row.point[axis] ~= nil then
        return points.value_text(row.point[axis])
      elseif layout.is_yardstick(document, row) and axis == document.params[1] then
        return document.baseline_name
      end
    end,
  }
end

local function outcome(document, row)
  if row.status ~= "ok" then
    return row.status
  elseif row.baseline then
    return "baseline"
  elseif #document.params > 0 and row.rank == 1 then
    return "best"
  end
  return row.tied and "tie" or nil
end

local function all_columns(document)
  local columns = {}
  local function add(column)
    columns[#columns + 1] = column
  end
  for _, axes in ipairs({document.problems, document.params}) do
    for _, axis in ipairs(axes) do
      add(axis_column(document, axis))
    end
  end
  add(figure("time", "median", format.time))
  add(figure("noise", "noise", format.percent))
  add(figure("TFLOP/s", "tflops", format.number))
  add(figure("GB/s", "gbps", format.number))
  if document.kind == "sweep" then
    add(figure("% of " .. document.baseline_name, "speedup", format.percent))
  else
    add(figure("speedup", "speedup", function(speedup)
      return format.number(speedup) .. "x"
    end))
    add(figure("99% interval", "interval", function(interval)
      return format.number(interval[1]) .. "-" .. format.number(interval[2])
    end))
  end
  add(figure("error", "error", function(relative)
    return relative == 0 and "0" or ("%.1e"):format(relative)
  end))
  add(figure("registers", "registers", tostring))
  add(figure("spills", "spill_bytes", function(bytes)
    return bytes > 0 and format.bytes(bytes) or nil
  end))
  add({
    title = "note",
    cell = function(row)
      return outcome(document, row)
    end,
  })
  return columns
end

--- The table of some rows. Columns that would be empty are left out.
---@param document gpu.Document
---@param rows gpu.Row[]
---@return gpu.format.Column[] columns
---@return string[][] cells
function layout.table(document, rows)
  local columns, cells = {}, {}
  for r = 1, #rows do
    cells[r] = {}
  end
  for _, column in ipairs(all_columns(document)) do
    local used = false
    for r, row in ipairs(rows) do
      cells[r][#columns + 1] = column.cell(row)
      used = used or cells[r][#columns + 1] ~= nil
    end
    columns[#columns + 1] = used and column or nil
  end
  return columns, cells
end

--- The rows of each problem as they are shown: the baseline, the ranked ones, then the failures.
---@param document gpu.Document
---@return gpu.Row[][]
function layout.groups(document)
  local groups = points.group(document.rows, document.problems)
  for _, rows in ipairs(groups) do
    local place = {}
    for i, row in ipairs(rows) do
      place[row] = layout.is_yardstick(document, row) and 0 or row.rank or #rows + i
    end
    table.sort(rows, function(a, b)
      return place[a] < place[b]
    end)
  end
  return groups
end

--- One note for each distinct text, naming the first row that has it and counting the others.
local function notes(document, rows, texts_of)
  local order, found = {}, {}
  for _, row in ipairs(rows) do
    for _, text in ipairs(texts_of(row)) do
      if not found[text] then
        order[#order + 1], found[text] = text, {row = row, count = 0}
      end
      found[text].count = found[text].count + 1
    end
  end
  local list = {}
  for i = 1, math.min(#order, MOST_NOTES) do
    local entry = found[order[i]]
    local others = entry.count > 1 and (" and %d more"):format(entry.count - 1) or ""
    list[i] = ("%s%s: %s"):format(label(document, entry.row), others, order[i])
  end
  list[#list + 1] = #order > MOST_NOTES and ("... and %d more"):format(#order - MOST_NOTES) or nil
  return list
end

local function first_lines(message)
  local lines = {}
  for line in message:gmatch("[^\r\n]+") do
    lines[#lines + 1] = #lines < MOST_MESSAGE_LINES and line:match("^%s*(.*)") or nil
  end
  return table.concat(lines, "\n  ")
end

--- Why each of the rows that failed did so, in a few lines each.
---@param document gpu.Document
---@param rows gpu.Row[]
---@return string[]
function layout.failures(document, rows)
  return notes(document, rows, function(row)
    if row.status == "ok" then
      return {}
    end
    local reason = row.status == "unsupported" and row.message:match("unsupported: (.*)") or row.message
    return {row.status .. ": " .. first_lines(reason)}
  end)
end

--- The notes under the table: failures, warnings, and the count of each status if any row failed.
---@param document gpu.Document
---@return string[]
function layout.notes(document)
  local list = layout.failures(document, document.rows)
  local failures = #list
  for _, warning in ipairs(notes(document, document.rows, function(row)
    return row.warnings
  end)) do
    list[#list + 1] = "warning: " .. warning
  end
  local counts, parts = {}, {}
  for _, row in ipairs(document.rows) do
    counts[row.status] = (counts[row.status] or 0) + (layout.is_yardstick(document, row) and 0 or 1)
  end
  for _, name in ipairs(status.ALL) do
    parts[#parts + 1] = (counts[name] or 0) > 0 and ("%d %s"):format(counts[name], name) or nil
  end
  list[#list + 1] = failures > 0 and table.concat(parts, ", ") or nil
  return list
end

--- One line with the software that the results came from.
---@param document gpu.Document
---@return string
function layout.provenance(document)
  local machine = document.machine --[[@as gpu.Info]]
  local parts = {"gpulua " .. machine.version}
  parts[#parts + 1] = machine.driver and "driver " .. machine.driver
  for _, versions in ipairs({machine.libraries, machine.environment}) do
    for _, name in ipairs(options.sorted_keys(versions)) do
      parts[#parts + 1] = ("%s %s"):format(name, versions[name])
    end
  end
  parts[#parts + 1] = document.date
  return table.concat(parts, ", ")
end

return layout
