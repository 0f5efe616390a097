--- Points, which are tables from axis names to values, as text. Equal points give equal text in any process.
local compiled = require "gpu.kernel.compiled"
local format = require "gpu.format"
local json = require "gpu.json"
local pack = require "gpu.worker.pack"
local tables = require "gpu.tables"

local points = {}

-- A function shows as a digest of its code, since its address is another in each process.
local digests = setmetatable({}, {__mode = "k"})

--- An axis value as text. 2^10 reads "1024", and a table shows its contents.
---@param value any
---@param open? table<table, true> the tables that enclose it
---@return string
function points.value_text(value, open)
  if math.type(value) == "float" then
    local short = tostring(math.tointeger(value) or value)
    return tonumber(short) == value and short or ("%.17g"):format(value)
  elseif type(value) == "function" then
    digests[value] = digests[value] or pack.digest("sweep", value, true)
    return "function#" .. digests[value]:sub(-8)
  elseif compiled.is(value) then
    return ("%s#%s"):format(value.name, value.fingerprint:sub(-8))
  elseif type(value) ~= "table" or tables.metatable(value) then
    return tostring(value)
  elseif open and open[value] then
    return "<cycle>"
  end
  open = tables.merge(open or {}, {[value] = true})
  local parts = {}
  for i, item in ipairs(value) do
    parts[i] = points.value_text(item, open)
  end
  local length = #parts
  for _, key in ipairs(tables.sorted_keys(value)) do
    if math.type(key) ~= "integer" or key < 1 or key > length then
      parts[#parts + 1] = ("%s=%s"):format(key, points.value_text(value[key], open))
    end
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

--- The point, or its part along the named axes, as "bk=8 bm=64".
---@param point table<string, any>
---@param axes? string[]
---@return string
function points.text(point, axes)
  local parts = {}
  for _, axis in ipairs(axes or tables.sorted_keys(point)) do
    if point[axis] ~= nil then
      parts[#parts + 1] = axis .. "=" .. points.value_text(point[axis])
    end
  end
  return table.concat(parts, " ")
end

--- The point for JSON: each value that JSON has no scalar for is replaced by its text.
---@param point table<string, any>
---@return table<string, number|boolean|string>
function points.plain(point)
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

--- Splits rows into groups that agree along the named axes, in the order in which each first appears.
---@param rows gpu.Row[]
---@param axes string[]
---@return gpu.Row[][]
function points.group(rows, axes)
  local groups, by_key = {}, {}
  for _, row in ipairs(rows) do
    local key = points.text(row.point, axes)
    if not by_key[key] then
      by_key[key] = {}
      groups[#groups + 1] = by_key[key]
    end
    table.insert(by_key[key], row)
  end
  return groups
end

return points
