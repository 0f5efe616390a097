--- Numbers and tables as text for people.
local format = {}

local TIME_UNITS = {"ns", "us", "ms", "s"}
local BYTE_UNITS = {"B", "KiB", "MiB", "GiB", "TiB"}

--- A number to three significant digits, with no exponent for everyday figures: 0.0123, 51.6, 3019.
---@param value number
---@return string
function format.number(value)
  local size = math.abs(value)
  if value ~= value then
    return "nan"
  elseif size < 1e-4 or size >= 1e9 then
    return ("%.3g"):format(value)
  end
  local exponent = tonumber(("%.2e"):format(size):match("e(.+)")) -- after rounding: 9.996 counts as 10
  return ("%." .. math.max(0, 2 - exponent) .. "f"):format(value)
end

--- A time in the unit that suits it: "2.66 ms".
---@param seconds number
---@return string
function format.time(seconds)
  local value, unit = seconds * 1e9, 1
  while math.abs(value) >= 999.5 and unit < #TIME_UNITS do
    value, unit = value / 1000, unit + 1
  end
  return format.number(value) .. " " .. TIME_UNITS[unit]
end

--- A size in binary units: "512 B", "50.0 MiB".
---@param bytes number
---@return string
function format.bytes(bytes)
  local value, unit = bytes, 1
  while value >= 1024 and unit < #BYTE_UNITS do
    value, unit = value / 1024, unit + 1
  end
  return (unit == 1 and ("%.0f"):format(value) or format.number(value)) .. " " .. BYTE_UNITS[unit]
end

--- A rate with its unit: "51.6 TFLOP/s".
---@param value number
---@param unit string
---@return string
function format.rate(value, unit)
  return format.number(value) .. " " .. unit
end

--- A fraction as a percentage: 0.774 is "77.4%".
---@param fraction number
---@return string
function format.percent(fraction)
  return ("%.1f%%"):format(100 * fraction)
end

--- A count with its noun: "1 row", "3 rows".
---@param count integer
---@param noun string
---@return string
function format.count(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

--- The parts that are neither nil nor false, with commas between; nil if there are none.
---@param ... string|false|nil
---@return string?
function format.joined(...)
  local parts = {}
  for i = 1, select("#", ...) do
    parts[#parts + 1] = select(i, ...) or nil
  end
  return #parts > 0 and table.concat(parts, ", ") or nil
end

--- A shape as error messages spell it: "3x4", or "scalar" for rank 0.
---@param shape integer[]
---@return string
function format.shape(shape)
  return #shape == 0 and "scalar" or table.concat(shape, "x")
end

--- The columns that `text` takes on a terminal, counting one for each character.
---@param text string
---@return integer
function format.width(text)
  return utf8.len(text) or #text
end

--- `text` with each byte that is not part of valid UTF-8 replaced by U+FFFD.
---@param text string
---@return string
function format.utf8(text)
  local valid, bad = utf8.len(text)
  if valid then
    return text
  end
  local pieces, from = {}, 1
  while not valid do
    pieces[#pieces + 1], from = text:sub(from, bad - 1) .. "\u{FFFD}", bad + 1
    valid, bad = utf8.len(text, from)
  end
  return table.concat(pieces) .. text:sub(from)
end

local ENTITIES = {["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;"}

--- Any bytes as text inside XML, SVG or HTML, attributes included. What XML forbids becomes U+FFFD.
---@param text string
---@return string
function format.escape_markup(text)
  local allowed = format.utf8(text):gsub("[\0-\8\11\12\14-\31]", "\u{FFFD}")
  return (allowed:gsub("\239\191[\190\191]", "\u{FFFD}"):gsub("[&<>\"']", ENTITIES))
end

---@class gpu.format.Column
---@field title string
---@field align? "left"|"right" left unless given

--- Columns with these titles: first those of text, and then those of figures, which align to the right.
---@param texts string[]
---@param figures string[]
---@return gpu.format.Column[]
function format.columns(texts, figures)
  local columns = {}
  for i, title in ipairs(texts) do
    columns[i] = {title = title}
  end
  for i, title in ipairs(figures) do
    columns[#texts + i] = {title = title, align = "right"}
  end
  return columns
end

local CONTROLS = {["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t"}

--- Spells out control characters, which would break a table's lines or command the terminal.
local function visible(text)
  return (text:gsub("[\0-\31\127]", function(c) return CONTROLS[c] or ("\\x%02x"):format(c:byte()) end))
end

--- Pads the titles and cells so that every column has one width. A missing cell is blank.
---@param columns gpu.format.Column[]
---@param rows any[][]
---@return string[][] lines the titles, then the rows
function format.align(columns, rows)
  local lines = {}
  for i = 1, #rows + 1 do
    lines[i] = {}
  end
  for c, column in ipairs(columns) do
    lines[1][c] = visible(column.title)
    local width = format.width(lines[1][c])
    for r, row in ipairs(rows) do
      lines[r + 1][c] = row[c] == nil and "" or visible(tostring(row[c]))
      width = math.max(width, format.width(lines[r + 1][c]))
    end
    for _, line in ipairs(lines) do
      local gap = (" "):rep(width - format.width(line[c]))
      line[c] = column.align == "right" and gap .. line[c] or line[c] .. gap
    end
  end
  return lines
end

--- An aligned text table: a line of titles, then a line for each row, with no final newline.
---@param columns gpu.format.Column[]
---@param rows any[][]
---@return string
function format.table(columns, rows)
  local lines = {}
  for i, cells in ipairs(format.align(columns, rows)) do
    lines[i] = table.concat(cells, "  "):match("^.*%S") or ""
  end
  return table.concat(lines, "\n")
end

local LONGEST_KERNEL_NAME = 60

--- Kernels with their times, as "3 x scan 41.0 us, add 2.10 us". Those of one name are added up.
---@param kernels gpu.TracedKernel[]
---@return string
function format.kernels(kernels)
  local totals, parts = {}, {}
  for _, kernel in ipairs(kernels) do
    local total = totals[kernel.name] or {name = kernel.name, count = 0, time = 0}
    totals[#totals + 1], totals[kernel.name] = total.count == 0 and total or nil, total
    total.count, total.time = total.count + 1, total.time + kernel.time
  end
  for i, total in ipairs(totals) do
    local name = #total.name > LONGEST_KERNEL_NAME and total.name:gsub("%b<>", "<...>") or total.name
    local times = total.count > 1 and total.count .. " x " or ""
    parts[i] = ("%s%s %s"):format(times, name, format.time(total.time))
  end
  return #parts > 0 and table.concat(parts, ", ") or "none"
end

return format
