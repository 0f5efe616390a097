--- What Lua's `table` library lacks.
local tables = {}

--- A value's metatable. That of a tensor's shape does not count: it only helps people, and the list is plain.
---@param value any
---@return table?
function tables.metatable(value)
  local metatable = debug.getmetatable(value)
  return metatable and rawget(metatable, "__name") ~= "gpu.Sizes" and metatable or nil
end

--- A new table with the fields of all the given ones; later ones win.
---@param ... table
---@return table
function tables.merge(...)
  local merged = {}
  for _, fields in ipairs({...}) do
    for name, value in pairs(fields) do
      merged[name] = value
    end
  end
  return merged
end

--- The keys of a table, sorted as text.
---@param map table
---@return any[]
function tables.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    return tostring(a) < tostring(b)
  end)
  return keys
end

local function by_type_then_value(a, b)
  if type(a) ~= type(b) then
    return type(a) < type(b)
  elseif type(a) == "number" or type(a) == "string" then
    return a < b
  end
  return tostring(a) < tostring(b)
end

--- The length of a table's list part, and its other keys in a fixed order. Its metatable has no say.
---@param map table
---@return integer length
---@return any[] others
function tables.raw_keys(map)
  local length, others = 0, {}
  while rawget(map, length + 1) ~= nil do
    length = length + 1
  end
  for key in next, map do
    if math.type(key) ~= "integer" or key < 1 or key > length then
      others[#others + 1] = key
    end
  end
  table.sort(others, by_type_then_value)
  return length, others
end

--- Sorts a list of distinct items in place, and returns it. Those that tie keep their order.
---@generic T
---@param list T[]
---@param before fun(a: T, b: T): boolean
---@return T[] list
function tables.sort_stably(list, before)
  local place = {}
  for i, item in ipairs(list) do
    place[item] = i
  end
  table.sort(list, function(a, b)
    return before(a, b) or not before(b, a) and place[a] < place[b]
  end)
  return list
end

return tables
