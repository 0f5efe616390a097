--- Checks what users pass to the library, and words the errors.
---
---     local RULES = {
---       mode = {choices = {"cold", "hot"}, default = "cold"},
---       flops = {type = "number", min = 0},
---     }
---     local opts = options.check("bench", given, RULES)
local options = {}

---@class gpu.options.Rule
---@field type? string a Lua type, "integer" or "tensor"; alternatives are joined by "|"
---@field choices? any[] the only values allowed
---@field min? number for numbers: the lowest value allowed
---@field above? number for numbers: a value that they must exceed
---@field max? number for numbers: the highest value allowed
---@field default? any
---@field required? boolean

-- Every module of the library has a chunk name that starts like this one's.
local LIBRARY = debug.getinfo(1, "S").source:match("^(.*)options")
local LONGEST_QUOTE = 60 -- bytes

--- The nearest line outside the library, which is the user's call, as "script.lua:12: ". Empty if none.
---@return string
function options.caller_position()
  for level = 2, math.maxinteger do
    local frame = debug.getinfo(level, "Sl")
    if not frame then
      break
    elseif frame.currentline > 0 and frame.source:sub(1, #LIBRARY) ~= LIBRARY then
      return ("%s:%d: "):format(frame.short_src, frame.currentline)
    end
  end
  return ""
end

--- Raises a formatted error that points at the user's call.
---@param message string a format for `string.format`
---@param ... any
function options.fail(message, ...)
  error(options.caller_position() .. message:format(...), 0)
end

--- A value as an error message shows it: 3, 'text', nil, a table.
---@param value any
---@return string
function options.describe(value)
  local kind = type(value)
  if kind == "string" then
    return #value <= LONGEST_QUOTE and "'" .. value .. "'" or ("a string of %d bytes"):format(#value)
  elseif kind == "nil" or kind == "number" or kind == "boolean" then
    return tostring(value)
  end
  local metatable = getmetatable(value)
  return "a " .. (type(metatable) == "table" and metatable.__name or kind)
end

--- The keys of a table, sorted as text.
---@param map table
---@return any[]
function options.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    return tostring(a) < tostring(b)
  end)
  return keys
end

--- The insertions, deletions, substitutions and swaps of neighbours that turn `a` into `b`.
local function edit_distance(a, b)
  local older, previous = {}, {}
  for j = 0, #b do
    previous[j] = j
  end
  for i = 1, #a do
    local row = {[0] = i}
    for j = 1, #b do
      local change = a:byte(i) == b:byte(j) and 0 or 1
      row[j] = math.min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + change)
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], older[j - 2] + 1)
      end
    end
    older, previous = previous, row
  end
  return previous[#b]
end

--- What to append to an error about an unknown name: the nearest known one, or else all of them.
---@param name any
---@param known any[]
---@return string hint such as " (did you mean 'mode'?)"; empty when nothing is known
function options.suggest(name, known)
  local text = tostring(name):lower():sub(1, LONGEST_QUOTE)
  local nearest, least = nil, math.max(2, #text // 3) + 1
  local shown = {}
  for i, candidate in ipairs(known) do
    local distance = edit_distance(text, tostring(candidate):lower())
    if distance < least and distance < #text then
      nearest, least = candidate, distance
    end
    shown[i] = tostring(candidate)
  end
  if nearest then
    return (" (did you mean %s?)"):format(options.describe(nearest))
  end
  return #shown > 0 and (" (known: %s)"):format(table.concat(shown, ", ")) or ""
end

--- Whether `value` has one of the types, and the value as that type: 2^20 becomes an integer.
local function convert(value, types)
  for name in types:gmatch("[^|]+") do
    if name == "integer" and type(value) == "number" and math.tointeger(value) then
      return true, math.tointeger(value)
    elseif name == type(value) or (name == "tensor" and options.describe(value) == "a gpu.Tensor") then
      return true, value
    end
  end
  return false, value
end

--- The expectation that `value` misses, if any, and the value as the rule's type.
local function violation(value, rule)
  if rule.choices then
    local shown = {}
    for i, choice in ipairs(rule.choices) do
      if value == choice then
        return nil, value
      end
      shown[i] = options.describe(choice)
    end
    local last = table.remove(shown)
    return #shown > 0 and table.concat(shown, ", ") .. " or " .. last or last
  end
  local matches, converted = convert(value, rule.type or type(value))
  if not matches then
    return (rule.type:gsub("[^|]+", "a %0"):gsub("a integer", "an integer"):gsub("|", " or "))
  elseif type(value) ~= "number" then
    return nil, value
  elseif value ~= value then
    return "a number"
  elseif rule.min and value < rule.min then
    return "at least " .. rule.min
  elseif rule.above and value <= rule.above then
    return "above " .. rule.above
  elseif rule.max and value > rule.max then
    return "at most " .. rule.max
  end
  return nil, converted
end

--- Checks one value against a rule and returns it. Nil is checked like any other value.
---@param caller string the public function, which starts the message
---@param what string the argument, as the message names it
---@param value any
---@param rule gpu.options.Rule
---@return any
function options.argument(caller, what, value, rule)
  local expected, converted = violation(value, rule)
  if expected then
    options.fail("%s: %s must be %s, got %s", caller, what, expected, options.describe(value))
  end
  return converted
end

--- Checks an options table, and returns a copy of it with the defaults filled in.
---@param caller string the public function, which starts the message
---@param given table? what the user passed
---@param rules table<string, gpu.options.Rule>
---@return table
function options.check(caller, given, rules)
  given = options.argument(caller, "options", given == nil and {} or given, {type = "table"})
  local names = options.sorted_keys(rules)
  for _, name in ipairs(options.sorted_keys(given)) do
    if not rules[name] then
      options.fail("%s: unknown option %s%s", caller, options.describe(name), options.suggest(name, names))
    end
  end
  local checked = {}
  for _, name in ipairs(names) do
    local rule = rules[name]
    if given[name] ~= nil then
      checked[name] = options.argument(caller, ("option '%s'"):format(name), given[name], rule)
    elseif rule.required then
      options.fail("%s: option '%s' is required", caller, name)
    else
      checked[name] = rule.default
    end
  end
  return checked
end

--- A new table with the fields of all the given ones; later ones win. Joins sets of rules, or of options.
---@param ... table
---@return table
function options.merge(...)
  local merged = {}
  for _, fields in ipairs({...}) do
    for name, value in pairs(fields) do
      merged[name] = value
    end
  end
  return merged
end

return options
