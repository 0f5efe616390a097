--- `gpu.args`: a script's options, described by their defaults.
local exit = require "gpu.cli.exit"
local format = require "gpu.format"
local options = require "gpu.options"
local tables = require "gpu.tables"

local RULES = {
  about = {type = "string"},
  help = {type = "table", default = {}},
  positional = {type = "string"},
  arguments = {type = "table"},
  program = {type = "string"},
}

--- A number, also as a power: "2^20". One written as a whole number, or as a whole power, is an integer.
local function to_number(text)
  local base, exponent = text:match("^(%d+)^(%-?%d+)$")
  if not base then
    return tonumber(text)
  end
  local power = tonumber(base) ^ tonumber(exponent)
  return math.tointeger(power) or power
end

local BOOLEANS = {["true"] = true, yes = true, on = true, ["false"] = false, no = false, off = false}
BOOLEANS["1"], BOOLEANS["0"] = true, false

local function to_integer(text)
  local number = to_number(text)
  return number and math.tointeger(number)
end

local function to_boolean(text)
  return BOOLEANS[text]
end

local function to_number_or_text(text)
  return to_number(text) or text
end

-- For each kind of default: its name in errors and in --help, and how text becomes one (nil if it cannot).
local KINDS = {
  integer = {expected = "an integer", placeholder = "N", read = to_integer},
  float = {expected = "a number", placeholder = "X", read = to_number},
  string = {expected = "text", placeholder = "TEXT", read = tostring},
  boolean = {expected = "true or false", placeholder = "BOOL", read = to_boolean},
  any = {expected = "a value", placeholder = "VALUE", read = to_number_or_text},
}

--- The kind of a default, or of the items of a list; nil if it can be no option.
local function kind_of(default)
  if type(default) ~= "table" then
    return KINDS[math.type(default) or type(default)]
  end
  local seen = {}
  for key, item in pairs(default) do
    if math.type(key) ~= "integer" or type(item) == "table" or not kind_of(item) then
      return nil
    end
    seen[math.type(item) or type(item)] = true
  end
  seen.integer = not seen.float and seen.integer or nil -- a list of 1 and 0.5 takes any number
  local names = tables.sorted_keys(seen)
  return #names == 1 and KINDS[names[1]] or KINDS.any
end

local function flag_of(name)
  return "--" .. name:gsub("_", "-")
end

--- The value that `text` gives an option, or nil and the mistake.
local function convert(name, default, text)
  local kind = assert(kind_of(default))
  local function mistake(subject, got)
    return ("%s must be %s, got %s"):format(subject, kind.expected, options.describe(got))
  end
  if type(default) ~= "table" then
    local value = kind.read(text)
    return value, value == nil and mistake(flag_of(name), text) or nil
  end
  local values = {}
  for item in (text .. ","):gmatch("%s*(.-)%s*,") do
    if item == "" or kind.read(item) == nil then
      return nil, mistake("each item of " .. flag_of(name), item)
    end
    values[#values + 1] = kind.read(item)
  end
  return values
end

local function show_default(default)
  local items = {}
  for i, item in ipairs(type(default) == "table" and default or {default}) do
    items[i] = tostring(type(item) == "number" and math.abs(item) >= 1024 and math.tointeger(item) or item)
  end
  return table.concat(items, ",")
end

local function help_text(defaults, settings)
  local rows = {}
  for i, name in ipairs(tables.sorted_keys(defaults)) do
    local default, usage, notes = defaults[name], flag_of(name), {settings.help[name]}
    if default == true then
      usage = usage .. ", " .. flag_of("no_" .. name)
    elseif default then
      usage = usage .. " " .. kind_of(default).placeholder .. (type(default) == "table" and ",..." or "")
    end
    if default and show_default(default) ~= "" then
      notes[#notes + 1] = "(default: " .. show_default(default) .. ")"
    end
    rows[i] = {"  " .. usage, table.concat(notes, " ")}
  end
  rows[#rows + 1] = {"  --help", "print this text"}
  local positional = settings.positional and " [" .. settings.positional .. "...]" or ""
  local about = settings.about and settings.about .. "\n\n" or ""
  local listing = format.table({{title = "options:"}, {title = ""}}, rows)
  return ("usage: %s [options]%s\n\n%s%s"):format(settings.program, positional, about, listing)
end

--- Reads the option that starts `words` into `values`, and takes it off. Returns the mistake, if any.
local function read_option(words, defaults, values)
  local word = table.remove(words, 1)
  local flag, text = word:match("^([^=]*)=(.*)$")
  flag = (flag or word):gsub("_", "-")
  local flags = {}
  for _, name in ipairs(tables.sorted_keys(defaults)) do
    local is_switch = type(defaults[name]) == "boolean"
    if flag == flag_of(name) then
      if is_switch and not text and BOOLEANS[words[1]] == nil then
        text = "true"
      elseif not text and (not words[1] or words[1]:match("^%-%-")) then
        return flag .. " needs a value"
      end
      local value, mistake = convert(name, defaults[name], text or table.remove(words, 1))
      values[name] = value
      return mistake
    elseif is_switch and not text and flag == flag_of("no_" .. name) then
      values[name] = false
      return nil
    end
    flags[#flags + 1] = flag_of(name)
  end
  flags[#flags + 1] = "--help"
  return ("unknown option '%s'%s"):format(flag, options.suggest(flag, flags))
end

--- Fills `values` from the words. Returns the mistake, if any; ends the program on --help.
local function read_words(words, defaults, settings, values)
  local options_ended = false
  while words[1] do
    if options_ended or not words[1]:match("^%-.") then
      if not settings.positional then
        return ("unexpected argument %s"):format(options.describe(words[1]))
      end
      values[#values + 1] = table.remove(words, 1)
    elseif words[1] == "--" then
      options_ended = table.remove(words, 1)
    elseif words[1] == "--help" or words[1] == "-h" then
      print(help_text(defaults, settings))
      os.exit(0, true)
    else
      local mistake = read_option(words, defaults, values)
      if mistake then
        return mistake
      end
    end
  end
end

---@class gpu.ArgsOptions
---@field about? string what the script does, for --help
---@field help? table<string, string> what each option means, for --help
---@field positional? string allows other arguments, which become items 1, 2... of the result; names them
---@field arguments? string[] what to read, in place of the script's arguments
---@field program? string the name in messages, in place of the script's

--- Reads the script's arguments. `gpu.args{n = 4096, sizes = {1024, 2048}, quick = false}` takes
--- `--n 2^9 --sizes 64,128 --quick`: a value must have the type of its default. `--help` lists the options
--- and exits; a mistake exits with code 2.
---
---     local args = gpu.args({n = 4096, sizes = {1024, 2048}}, {about = "Times a kernel."})
---     print(args.n, #args.sizes)
---@param defaults table<string, number|string|boolean|any[]>
---@param opts? gpu.ArgsOptions
---@return table values
return function(defaults, opts)
  options.argument("args", "the defaults", defaults, {type = "table"})
  for name, default in pairs(defaults) do
    options.argument("args", "the name of an option", name, {type = "string"})
    if not kind_of(default) then
      options.fail("args: the default of '%s' must be a number, string, boolean or a list of those, got %s",
        name, options.describe(default))
    end
  end
  local settings = options.check("args", opts, RULES)
  local script = arg and arg[-1] and arg or {} -- with no script, `arg` holds gpulua's own options
  settings.program = settings.program or script[0] or "gpulua"

  local values, words = tables.merge(defaults), {}
  for i, word in ipairs(settings.arguments or script) do
    words[i] = options.argument("args", "each argument", word, {type = "string"})
  end
  local mistake = read_words(words, defaults, settings, values)
  if mistake then
    io.stderr:write(("%s: %s\nTry --help.\n"):format(settings.program, mistake))
    os.exit(exit.USAGE, true)
  end
  return values
end
