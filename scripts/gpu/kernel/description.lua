--- Turns what a user gives `gpu.kernel` or `gpu.host_function` into a description: the same fields, with
--- nothing left that depends on the working folder, the script or the GPU.
local native = require "gpu.native"
local options = require "gpu.options"
local system = require "gpu.system"
local tables = require "gpu.tables"

--- A file may be up to 256 MiB, and a `.ptx` file needs nvcc. Among `options`, `-D`, `-I` and `-arch=` count
--- as `defines`, `include` and `arch`, and `-O3` is ignored. A define that the source never names gets a
--- warning. nvcc compiles a file once for all its kernels. The exceptions are kernels that a macro defines,
--- and template instances that come with `defines` or that the file does not launch. A kernel that launches
--- kernels gets `-rdc=true`, and needs nvcc. Under NVRTC, gpulua supplies the device parts of C's common
--- headers, `array`, `limits`, `tuple`, `type_traits`, `utility` and `cuda.h`.
---@class gpu.KernelOptions
---@field file? string a .cu, .ptx or .cubin file, looked for in the working folder and then beside the script
---@field source? string CUDA C++, in place of `file`
---@field name? string as C++ spells it: "ns::sgemm<128, 8>", "put(int*)"; not needed for one plain kernel
---@field defines? table<string, number|string|boolean> macros; `2^4` is 16, and booleans are 1 and 0
---@field include? string|string[] folders to look for headers in
---@field options? string|string[] for the compiler, such as "--use_fast_math"
---@field arch? string the GPU's own unless given, and "sm_90a" with no GPU
---@field max_registers? integer for each thread, from 16 to 255; it wins over `__launch_bounds__`
---@field prefer? "l1"|"shared" which of the two an SM should give its memory to
---@field compiler? "nvrtc"|"nvcc" "nvcc" takes a whole program, with host code in it
---@field limits? {stack?: integer, heap?: integer, printf?: integer} bytes for recursion, malloc and printf

---@class gpu.KernelDescription: gpu.KernelOptions
---@field arch string
---@field defines table<string, string>
---@field include string[]
---@field options string[]

--- Host code gets `-O2` unless you give another level. `--extended-lambda` and `--expt-relaxed-constexpr` are
--- always on. `cudaDeviceReset` only waits for the device, since it would free gpulua's tensors. A .so still
--- needs nvcc, for a small adapter. The `signature` of a C++ function is checked against its symbol, and that
--- of a C function is trusted.
---@class gpu.HostFunctionOptions
---@field file? string a .cu file or a built .so, looked for in the working folder and then beside the script
---@field source? string CUDA C++, in place of `file`
---@field name string|string[] as C++ spells it: "ns::scan<8>", "put(int*)"; a list gives several functions
---@field defines? table<string, number|string|boolean> macros; `2^4` is 16, and booleans are 1 and 0
---@field include? string|string[] folders to look for headers in
---@field options? string|string[] for nvcc, such as "--use_fast_math"
---@field link? string|string[] libraries, by name ("cublas") or by path ("lib/libmine.so")
---@field signature? string of a function in a .so, such as "void(const float *x, int n)"
---@field arch? string the GPU's own unless given, and "sm_90a" with no GPU
---@field max_registers? integer for each thread, in each of its kernels

---@class gpu.HostFunctionDescription: gpu.KernelDescription
---@field name string[]
---@field link string[]
---@field signature? string

local SHARED_RULES = {
  file = {type = "string"},
  source = {type = "string"},
  defines = {type = "table", default = {}},
  include = {type = "string|table", default = {}},
  options = {type = "string|table", default = {}},
  arch = {type = "string"},
  max_registers = {type = "integer", min = 16, max = 255},
}

local RULES = {
  kernel = tables.merge(SHARED_RULES, {
    name = {type = "string"},
    prefer = {choices = {"l1", "shared"}},
    compiler = {choices = {"nvrtc", "nvcc"}},
    limits = {type = "table"},
  }),
  host_function = tables.merge(SHARED_RULES, {
    name = {type = "string|table", required = true},
    link = {type = "string|table", default = {}},
    signature = {type = "string"},
  }),
}

local BYTES = {type = "integer", min = 1}
local LIMIT_RULES = {stack = {type = "integer", min = 1, max = 511 << 10}, heap = BYTES, printf = BYTES}

local description = {}

--- The public function that a description is for, which starts its errors.
---@param spec table
---@return "kernel"|"host_function"
function description.caller(spec)
  return spec.link and "host_function" or "kernel"
end

--- The names of the functions that a description is for.
---@param spec table
---@return string[]
function description.names(spec)
  return type(spec.name) == "table" and spec.name or {spec.name}
end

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
local function locate(caller, path, kind)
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
  options.fail("%s: there is no %s '%s'%s", caller, kind, path, where)
end

local function one_line(caller, what, text)
  options.argument(caller, what, text, {type = "string"})
  if text:find("[\0\r\n]") or text:find("\\$") then
    options.fail("%s: %s must be one line of text", caller, what)
  end
  return text
end

--- The absolute path of the option `file`.
---@param caller string
---@param file string
---@return string
function description.locate_file(caller, file)
  return locate(caller, one_line(caller, "option 'file'", file), "file")
end

local function list_of(caller, name, value)
  local list = {}
  for key in pairs(type(value) == "table" and value or {}) do
    if math.type(key) ~= "integer" or key < 1 or key > #value then
      options.fail("%s: option '%s' must be a list, but it has the key %s", caller, name,
        options.describe(key))
    end
  end
  for i, item in ipairs(type(value) == "table" and value or {value}) do
    list[i] = one_line(caller, ("each item of option '%s'"):format(name), item)
  end
  return list
end

--- A macro's value as C++ spells it. A fraction gets the fewest digits that give the same double.
local function spell(caller, name, value)
  local what = ("the define %s"):format(name)
  options.argument(caller, what, value, {type = "number|string|boolean"})
  if type(value) == "string" then
    return one_line(caller, what, value)
  elseif type(value) == "boolean" then
    return value and "1" or "0"
  elseif math.tointeger(value) then
    return ("%d"):format(value)
  elseif math.abs(value) == math.huge then
    options.fail("%s: %s must be finite, got %s", caller, what, value)
  end
  local short = ("%.15g"):format(value)
  return tonumber(short) == value and short or ("%.17g"):format(value)
end

local function spell_defines(caller, given)
  local defines = {}
  for name, value in pairs(given) do
    if type(name) ~= "string" or not name:gsub("%([%w_, .]*%)$", ""):match("^[%a_][%w_]*$") then
      options.fail("%s: each key of 'defines' must be a macro's name, got %s", caller, options.describe(name))
    end
    defines[name] = spell(caller, name, value)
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

--- Moves -I, -D and -arch from `options` to fields of their own, so that both spellings act alike. A kernel
--- loses -O3 and the like, which are for host code and which NVRTC refuses.
local function sort_options(caller, spec)
  local listed = type(spec.options) == "string" and words_of(spec.options) or spec.options
  local given = list_of(caller, "options", listed)
  spec.options, spec.include = {}, list_of(caller, "include", spec.include)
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
    elseif passed_on or not (caller == "kernel" and option:match("^%-O%d$") or option == "-arch=native") then
      table.insert(spec.options, option)
    end
  end
end

--- "cu"; or for a kernel "ptx" or "cubin", and for a host function "so".
---@param spec gpu.KernelDescription
---@return string
function description.format(spec)
  local extension = (spec.file or ""):lower():match("%.(%a+)[%d.]*$")
  if description.caller(spec) == "host_function" then
    return extension == "so" and extension or "cu"
  end
  return (extension == "ptx" or extension == "cubin") and extension or "cu"
end

local USELESS = {
  cu = {"signature"},
  so = {"link", "max_registers"},
  ptx = {"defines", "include"},
  cubin = {"defines", "include", "options", "max_registers"},
}

local function refuse_useless(caller, spec)
  for _, name in ipairs(USELESS[description.format(spec)]) do
    if spec[name] and (type(spec[name]) ~= "table" or next(spec[name])) then
      options.fail("%s: option '%s' has no effect on a .%s file", caller, name, description.format(spec))
    end
  end
end

--- The fields that only a host function has. Libraries that are given by path are found as `file` is.
local function check_host_fields(caller, spec)
  spec.name, spec.link = list_of(caller, "name", spec.name), list_of(caller, "link", spec.link)
  spec.signature = spec.signature and one_line(caller, "option 'signature'", spec.signature)
  if #spec.name == 0 then
    options.fail("%s: option 'name' is an empty list", caller)
  elseif description.format(spec) == "so" and not (spec.signature and spec.signature:find("%(.*%)")) then
    options.fail("%s: a built library needs a 'signature' such as \"void(const float*, int)\"", caller)
  end
  for i, library in ipairs(spec.link) do
    if library:find("/") or library:find("%.so[%d.]*$") or library:find("%.a$") then
      spec.link[i] = locate(caller, library, "file")
    elseif not library:find("^[%w_][%w_.+-]*$") then
      options.fail("%s: each item of 'link' must be a name such as 'cublas', or a path, got %s", caller,
        options.describe(library))
    end
  end
end

--- Checks the options, and makes a description of them. That of a description is an equal one.
---@param caller "kernel"|"host_function"
---@param given gpu.KernelOptions|gpu.HostFunctionOptions
---@return table description
function description.new(caller, given)
  local spec = options.check(caller, given, RULES[caller])
  if (spec.file == nil) == (spec.source == nil) then
    options.fail("%s: give either 'file' or 'source'", caller)
  end
  if caller == "kernel" then
    spec.name = spec.name and one_line(caller, "option 'name'", spec.name)
    spec.limits = spec.limits and options.check("kernel: limits", spec.limits, LIMIT_RULES)
  else
    check_host_fields(caller, spec)
  end
  spec.file = spec.file and description.locate_file(caller, spec.file)
  spec.defines = spell_defines(caller, spec.defines)
  sort_options(caller, spec)
  for i, folder in ipairs(spec.include) do
    spec.include[i] = locate(caller, folder, "directory")
  end
  spec.arch = spec.arch or native.default_arch() or "sm_90a"
  if not spec.arch:match("^sm_%d%d%d?%a?$") then
    options.fail("%s: option 'arch' must be like 'sm_90a', got %s", caller, options.describe(spec.arch))
  end
  refuse_useless(caller, spec)
  return spec
end

--- A copy that shares no table with a description.
---@generic T: table
---@param spec T
---@return T
function description.copy(spec)
  local copied = {}
  for name, value in pairs(spec) do
    copied[name] = type(value) == "table" and tables.merge(value) or value
  end
  return copied
end

--- A hash of a description's options and of the text that it was built from, wherever its files lie.
---@param spec gpu.KernelDescription
---@param identity string its name, and whatever else tells it from another of the same source
---@param inputs string[]
---@return string
function description.fingerprint(spec, identity, inputs)
  local parts = {identity, spec.arch, spec.compiler or "nvrtc", spec.max_registers or "", spec.prefer or "",
    table.concat(spec.options, "\n")}
  for _, name in ipairs(tables.sorted_keys(spec.defines)) do
    parts[#parts + 1] = name .. "=" .. spec.defines[name]
  end
  for _, name in ipairs(tables.sorted_keys(spec.limits or {})) do
    parts[#parts + 1] = ("limits.%s=%d"):format(name, spec.limits[name])
  end
  return native.digest(table.concat(parts, "\0") .. "\0\0" .. table.concat(inputs, "\0"))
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
