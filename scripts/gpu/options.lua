--- Checks what users pass to the library, and words the errors.
---
---     local RULES = {
---       mode = {choices = {"cold", "hot"}, default = "cold"},
---       flops = {type = "number", min = 0},
---     }
---     local opts = options.check("bench", given, RULES)
local native = require "gpu.native"
local tables = require "gpu.tables"

local options = {}

---@class gpu.options.Rule
---@field type? string a Lua type, "integer", "tensor" or a class ("gpu.Race"); "|" joins alternatives
---@field choices? any[] the only values allowed
---@field min? number for numbers: the lowest value allowed
---@field above? number for numbers: a value that they must exceed
---@field max? number for numbers: the highest value allowed
---@field default? any
---@field required? boolean

-- The native functions word their errors with these same three.
options.caller_position = native.caller_position
options.describe = native.describe
options.suggest = native.suggest

--- Raises a formatted error that points at the user's call.
---@param message string a format for `string.format`
---@param ... any
---@return any never so that it can stand in `value or options.fail(...)`
function options.fail(message, ...)
  native.raise("error", options.caller_position() .. message:format(...))
end

--- Has native errors carry the name of the public function that was called, and not of what that one calls.
--- It must still be on the stack, so it cannot end in a tail call to Lua: write `return (helper())`.
---@param functions table by name; tables in it are searched too
---@param prefix? string
function options.publish(functions, prefix)
  for name, value in next, functions do -- `pairs` would load the catalogue
    if type(value) == "function" then
      native.public_names[value] = (prefix or "") .. name
    elseif type(value) == "table" and value ~= functions then
      options.publish(value, name .. ".")
    end
  end
end

--- Whether `value` has one of the types, and the value as that type: 2^20 becomes an integer.
local function convert(value, types)
  for name in types:gmatch("[^|]+") do
    if name == "integer" and type(value) == "number" and math.tointeger(value) then
      return true, math.tointeger(value)
    elseif name == type(value) or (name == "tensor" and native.is_tensor(value)) then
      return true, value
    elseif name:find("^gpu%.") and options.describe(value) == "a " .. name then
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

--- Checks the `self` of a method, which is something else if it was called with a dot.
---@param caller string
---@param self any
---@param class string
function options.self(caller, self, class)
  options.argument(caller, "self (call methods with a colon)", self, {type = class})
end

--- Checks an options table, and returns a copy of it with the defaults filled in.
---@param caller string the public function, which starts the message
---@param given table? what the user passed
---@param rules table<string, gpu.options.Rule>
---@return table
function options.check(caller, given, rules)
  given = options.argument(caller, "options", given == nil and {} or given, {type = "table"})
  local names = tables.sorted_keys(rules)
  for _, name in ipairs(tables.sorted_keys(given)) do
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

return options
