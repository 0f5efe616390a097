--- Any value as text that reads like Lua source. A value with a __tostring speaks for itself.
local format = require "gpu.format"

local DEEPEST = 6 -- levels of tables
local MOST_ITEMS = 200 -- of one table
local INDENT = "  "

local ESCAPES = {["\n"] = "\\n", ["\t"] = "\\t", ["\r"] = "\\r", ['"'] = '\\"', ["\\"] = "\\\\"}

local function quote(text)
  local unsafe = utf8.len(text) and '[%c"\\]' or '[%c"\\\128-\255]'
  return '"' .. text:gsub(unsafe, function(byte)
    return ESCAPES[byte] or ("\\%03d"):format(byte:byte())
  end) .. '"'
end

local function speaks_for_itself(value)
  local metatable = debug.getmetatable(value)
  return type(value) ~= "table" or metatable and rawget(metatable, "__tostring")
end

local function in_order(a, b)
  if type(a) ~= type(b) then
    return type(a) < type(b)
  elseif type(a) == "number" then
    return a < b
  end
  return tostring(a) < tostring(b)
end

--- The keys of a table, its list first, and the length of that list.
local function keys_of(map)
  local length, keys = 0, {}
  while rawget(map, length + 1) ~= nil do
    length = length + 1
    keys[length] = length
  end
  local others = {}
  for key in next, map do
    if math.type(key) ~= "integer" or key < 1 or key > length then
      others[#others + 1] = key
    end
  end
  table.sort(others, in_order)
  return table.move(others, 1, #others, length + 1, keys), length
end

local function is_name(key)
  return type(key) == "string" and key:match("^[%a_][%w_]*$") and load("local " .. key)
end

--- Puts items between braces: on one line if they fit, else a line each, or as many as fit if `packed`.
local function lay_out(items, width, packed)
  local line = "{" .. table.concat(items, ", ") .. "}"
  if format.width(line) <= width and not line:find("\n") then
    return line
  end
  local lines = {}
  for _, item in ipairs(items) do
    local joined = packed and #lines > 0 and lines[#lines] .. " " .. item .. ","
    if joined and format.width(INDENT .. joined) <= width then
      lines[#lines] = joined
    else
      lines[#lines + 1] = item .. ","
    end
  end
  return "{\n" .. INDENT .. table.concat(lines, "\n"):gsub("\n", "\n" .. INDENT) .. "\n}"
end

--- `open` is the set of the tables that enclose this value.
local function show(value, width, open, depth)
  if type(value) == "string" then
    return quote(value)
  elseif speaks_for_itself(value) then
    return tostring(value)
  elseif open[value] or depth > DEEPEST and next(value) ~= nil then
    return open[value] and "<cycle>" or "{...}"
  end
  open[value] = true
  local keys, length = keys_of(value)
  local items, packed = {}, length == #keys
  for i = 1, math.min(#keys, MOST_ITEMS) do
    local key, label = keys[i], ""
    if i > length then
      label = (is_name(key) and key or "[" .. show(key, width, open, DEEPEST + 1) .. "]") .. " = "
    end
    local item = rawget(value, key)
    items[i] = label .. show(item, width - #INDENT - #label, open, depth + 1)
    packed = packed and type(item) ~= "table" and type(item) ~= "userdata"
  end
  if #keys > MOST_ITEMS then
    items[#items + 1] = ("... %d more"):format(#keys - MOST_ITEMS)
  end
  open[value] = nil
  return lay_out(items, width, packed)
end

---@param value any
---@param width? integer the columns to aim for; 80 unless given
---@return string
return function(value, width)
  return show(value, width or 80, {}, 1)
end
