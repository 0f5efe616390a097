--- Turns what a user gives `gpu.kernel` into a description: the same fields, with nothing left that depends
--- on the working folder, the script or the GPU.
local native = require "gpu.native"
local options = require "gpu.options"
local system = require "gpu.system"

---@class gpu.KernelOptions
---@field file? string a .cu, .ptx or .cubin file, looked for in the working folder and then beside the script
---@field source? string CUDA C++, in place of `file`
---@field name? string as C++ spells it, such as "ns::sgemm<128, 8>"; not needed if there is only one kernel
---@field defines? table<string, number|string|boolean> macros; `2^4` is 16, and booleans are 1 and 0
---@field include? string|string[] folders to look for headers in
---@field options? string|string[] for the compiler, such as "--use_fast_math"
---@field arch? string the GPU's own unless given, and "sm_90a" with no GPU
---@field max_registers? integer a thread
---@field prefer? "l1"|"shared" which of the two an SM should give its memory to
---@field compiler? "nvrtc"|"nvcc" "nvcc" takes a whole program, with host code in it

---@class gpu.KernelDescription: gpu.KernelOptions
---@field arch string
---@field defines table<string, string>
---@field include string[]
---@field options string[]

local RULES = {
  file = {type = "string"},
  source = {type = "string"},
  name = {type = "string"},
  defines = {type = "table", default = {}},
  include = {type = "string|table", default = {}},
  options = {type = "string|table", default = {}},
  arch = {type = "string"},
  max_registers = {type = "integer", min = 16, max = 255},
  prefer = {choices = {"l1", "shared"}},
  compiler = {choices = {"nvrtc", "nvcc"}},
}

local description = {}

--- The paths of the Lua files that are calling, the nearest first, and last the script's own: after a tail
--- call, as in a sweep's `return gpu.kernel{...}`, the stack may have no other trace of it.
---@return string[]
function description.callers()
  local paths = {}
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "S")
    if not frame then
      break
    end
    paths[#paths + 1] = not frame.source:match("^@gpu/") and frame.source:match("^@(.*)") or nil
  end
  local arg = rawget(_G, "arg")
  paths[#paths + 1] = type(arg) == "table" and arg[-1] and arg[0] or nil
  return paths
end

local function search_folders()
  local folders, seen = {"."}, {["."] = true}
  for _, path in ipairs(description.callers()) do
    local folder = system.parent(path)
    folders[#folders + 1] = not seen[folder] and folder or nil
    seen[folder] = true
  end
  return folders
end

--- Links are resolved in the folder alone: a linked file keeps its own name, and its own neighbours.
local function locate(path, kind)
  local folders = path:match("^/") and {""} or search_folders()
  for _, folder in ipairs(folders) do
    local candidate = folder .. "/" .. path
    if system.kind(candidate) == kind then
      return kind == "file" and system.real_path(system.parent(candidate)) .. candidate:match("/[^/]*$")
        or system.real_path(candidate)
    end
  end
  folders[1] = " in the working folder"
  local where = path:match("^/") and "" or table.concat(folders, " or in ")
  options.fail("kernel: there is no %s '%s'%s", kind, path, where)
end

local function one_line(what, text)
  options.argument("kernel", what, text, {type = "string"})
  if text:find("[\0\r\n]") or text:find("\\$") then
    options.fail("kernel: %s must be one line of text", what)
  end
  return text
end

local function list_of(name, value)
  local list = {}
  for key in pairs(type(value) == "table" and value or {}) do
    if math.type(key) ~= "integer" or key < 1 or key > #value then
      options.fail("kernel: option '%s' must be a list, but it has the key %s", name, options.describe(key))
    end
  end
  for i, item in ipairs(type(value) == "table" and value or {value}) do
    list[i] = one_line(("each item of option '%s'"):format(name), item)
  end
  return list
end

--- A macro's value as C++ spells it. A fraction gets the fewest digits that give the same double.
local function spell(name, value)
  local what = ("the define %s"):format(name)
  options.argument("kernel", what, value, {type = "number|string|boolean"})
  if type(value) == "string" then
    return one_line(what, value)
  elseif type(value) == "boolean" then
    return value and "1" or "0"
  elseif math.tointeger(value) then
    return ("%d"):format(value)
  elseif math.abs(value) == math.huge then
    options.fail("kernel: %s must be finite, got %s", what, value)
  end
  local short = ("%.15g"):format(value)
  return tonumber(short) == value and short or ("%.17g"):format(value)
end

local function spell_defines(given)
  local defines = {}
  for name, value in pairs(given) do
    if type(name) ~= "string" or not name:gsub("%([%w_, .]*%)$", ""):match("^[%a_][%w_]*$") then
      options.fail("kernel: each key of 'defines' must be a macro's name, got %s", options.describe(name))
    end
    defines[name] = spell(name, value)
  end
  return defines
end

local function words_of(text)
  local words = {}
  for word in text:gmatch("%S+") do
    words[#words + 1] = word
  end
  return words
end

local WITH_A_VALUE = {["-I"] = "-I", ["-D"] = "-D", ["-arch"] = "-arch=", ["--gpu-architecture"] = "-arch="}

--- Moves -I, -D and -arch from `options` to fields of their own, so that both spellings act alike. It drops
--- -O3 and the like, which are for host code and which NVRTC refuses.
local function sort_options(spec)
  local given = list_of("options", type(spec.options) == "string" and words_of(spec.options) or spec.options)
  spec.options, spec.include = {}, list_of("include", spec.include)
  while given[1] do
    local option = table.remove(given, 1):gsub("^%-%-gpu%-architecture=", "-arch=")
    if WITH_A_VALUE[option] then
      option = WITH_A_VALUE[option] .. (table.remove(given, 1) or "")
    end
    local folder = option:match("^%-I=?(.+)") or option:match("^%-%-include%-path=(.+)")
    local name, equals, value = option:match("^%-D([%a_][%w_]*)(=?)(.*)")
    local last = spec.options[#spec.options] or ""
    local passed_on = last:match("^%-X%a+$") or last:match("^%-%-%a+%-options$") -- as in -Xptxas -O1
    if folder then
      table.insert(spec.include, folder)
    elseif option:match("^%-arch=sm_") then
      spec.arch = spec.arch or option:match("=(.*)")
    elseif name and (equals == "=" or value == "") then
      spec.defines[name] = spec.defines[name] or equals == "=" and value or "1"
    elseif passed_on or not (option:match("^%-O%d$") or option == "-arch=native") then
      table.insert(spec.options, option)
    end
  end
end

--- "cu", "ptx" or "cubin".
---@param spec gpu.KernelDescription
---@return string
function description.format(spec)
  local extension = (spec.file or ""):lower():match("%.(%a+)$")
  return (extension == "ptx" or extension == "cubin") and extension or "cu"
end

local USELESS = {
  cu = {},
  ptx = {"defines", "include"},
  cubin = {"defines", "include", "options", "max_registers"},
}

local function refuse_useless(spec)
  for _, name in ipairs(USELESS[description.format(spec)]) do
    if spec[name] and (type(spec[name]) ~= "table" or next(spec[name])) then
      options.fail("kernel: option '%s' has no effect on a .%s file", name, description.format(spec))
    end
  end
end

--- Checks the options, and makes a description of them. That of a description is an equal one.
---@param given gpu.KernelOptions
---@return gpu.KernelDescription
function description.new(given)
  local spec = options.check("kernel", given, RULES)
  if (spec.file == nil) == (spec.source == nil) then
    options.fail("kernel: give either 'file' or 'source'")
  end
  spec.name = spec.name and one_line("option 'name'", spec.name)
  spec.file = spec.file and locate(one_line("option 'file'", spec.file), "file")
  spec.defines = spell_defines(spec.defines)
  sort_options(spec)
  for i, folder in ipairs(spec.include) do
    spec.include[i] = locate(folder, "directory")
  end
  spec.arch = spec.arch or native.default_arch() or "sm_90a"
  if not spec.arch:match("^sm_%d%d%d?%a?$") then
    options.fail("kernel: option 'arch' must be like 'sm_90a', got %s", options.describe(spec.arch))
  end
  refuse_useless(spec)
  return spec
end

--- A `source` has no folder of its own, so its headers are looked for where a `file` would be. The folder of
--- each that is found there joins `include`.
---@param spec gpu.KernelDescription
---@param name string of a header that no folder of `include` has
---@return string? path
function description.adopt_header(spec, name)
  for _, folder in ipairs(search_folders()) do
    if system.kind(folder .. "/" .. name) == "file" then
      table.insert(spec.include, system.real_path(folder))
      return spec.include[#spec.include] .. "/" .. name
    end
  end
end

return description
