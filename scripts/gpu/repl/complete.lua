--- Tab completion of globals, fields and methods. It looks names up and never calls what was typed.
local tables = require "gpu.tables"

local KEYWORDS = {
  "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "goto", "if", "in", "local",
  "nil", "not", "or", "repeat", "return", "then", "true", "until", "while",
}
local LONGEST_CHAIN = 8 -- of metatables, which may form a ring

local function field(value, key)
  local found, result = pcall(function()
    return value[key]
  end)
  return found and result or nil
end

--- The set of the names that can be looked up in a value. Where __index is a function, the candidates are
--- the keys of the metatable, and of its tables `__methods` and `__fields`.
local function names_in(value)
  local names = {}
  local function add(source)
    for key in next, type(source) == "table" and source or {} do
      if type(key) == "string" and key:match("^[%a_][%w_]*$") and not key:match("^__") then
        names[key] = true
      end
    end
  end
  for _ = 1, LONGEST_CHAIN do
    add(value)
    local metatable = debug.getmetatable(value) or {}
    value = rawget(metatable, "__index")
    if type(value) == "function" then
      add(metatable)
      add(rawget(metatable, "__methods"))
      add(rawget(metatable, "__fields"))
    end
  end
  return names
end

--- The value of a path such as "results.rows[1]".
local function resolve(path, globals)
  local value = globals
  for step in path:gmatch("%[?[%w_]+") do
    value = field(value, step:sub(1, 1) == "[" and tonumber(step:sub(2)) or step)
  end
  return value
end

--- The names, sorted, that could finish what was typed, and the part of them that is there already.
local function candidates(typed, globals)
  local expression = typed:match("[%w_.:%[%]]*$"):gsub("^.*%.%.", ""):gsub("^.*%[([^%]]*)$", "%1")
  local path, separator, start = expression:match("^(.*)([.:])([%w_]*)$")
  local owner, names
  if path then
    owner = path:match("^[%a_][^:]*$") and resolve(path, globals) or nil
    names = owner ~= nil and names_in(owner) or {}
  else
    start, names = expression, names_in(globals)
    for _, keyword in ipairs(KEYWORDS) do
      names[keyword] = true
    end
  end
  local matches = {}
  for _, name in ipairs(tables.sorted_keys(names)) do
    if name:sub(1, #start) == start and (separator ~= ":" or type(field(owner, name)) == "function") then
      matches[#matches + 1] = name
    end
  end
  return matches, start
end

local function common_start(sorted)
  local first, last, length = sorted[1], sorted[#sorted], 0
  while length < #first and first:byte(length + 1) == last:byte(length + 1) do
    length = length + 1
  end
  return first:sub(1, length)
end

local function in_columns(names, width)
  local widest = 0
  for _, name in ipairs(names) do
    widest = math.max(widest, #name + 2)
  end
  local height = math.ceil(#names / math.max(1, width // widest))
  local lines = {}
  for i, name in ipairs(names) do
    local row = (i - 1) % height + 1
    lines[row] = (lines[row] or "") .. name .. (names[i + height] and (" "):rep(widest - #name) or "")
  end
  return table.concat(lines, "\n")
end

---@param typed string the line up to the cursor
---@param globals table
---@param width integer the terminal's columns
---@return string? insertion what all the candidates go on with
---@return string? listing the candidates, when they have nothing more in common
return function(typed, globals, width)
  if not typed:find("%S") then
    return "  " -- indentation, as in pasted code
  end
  local matches, start = candidates(typed, globals)
  if #matches == 0 then
    return nil
  end
  local insertion = common_start(matches):sub(#start + 1)
  if insertion == "" and #matches > 1 then
    return nil, in_columns(matches, width)
  end
  return insertion
end
