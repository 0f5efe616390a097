--- Any value as text that reads like Lua source. A value with a __tostring speaks for itself.
local format = require "gpu.format"
local tables = require "gpu.tables"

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
  local length, others = tables.raw_keys(value)
  local items, count, packed = {}, length + #others, #others == 0
  for i = 1, math.min(count, MOST_ITEMS) do
    local key, label = i, ""
    if i > length then
      key = others[i - length]
      label = (is_name(key) and key or "[" .. show(key, width, open, DEEPEST + 1) .. "]") .. " = "
    end
    local item = rawget(value, key)
    items[i] = label .. show(item, width - #INDENT - #label, open, depth + 1)
    packed = packed and type(item) ~= "table" and type(item) ~= "userdata"
  end
  if count > MOST_ITEMS then
    items[#items + 1] = ("... %d more"):format(count - MOST_ITEMS)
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
