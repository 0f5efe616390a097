--- gpu.host_function: a user's own C++ function, which may launch kernels, built by nvcc and called.
local build = require "gpu.kernel.library"
local compiled = require "gpu.kernel.compiled"
local cubin = require "gpu.kernel.cubin"
local description = require "gpu.kernel.description"
local diagnostics = require "gpu.kernel.diagnostics"
local native = require "gpu.native"
local new_scratch = require "gpu.scratch"
local options = require "gpu.options"
local signature = require "gpu.kernel.signature"
local system = require "gpu.system"

--- A C++ function. Call it as a Lua function: its arguments are checked as those of a launch are, and it
--- returns the number or boolean that the C++ does. Default arguments must be passed, except for streams at
--- the end. To use the defaults, or to deduce a template's arguments, list the types that you pass in the
--- name: "solve(const float*, int)". Its library is loaded at the first call and stays loaded, so a function
--- that is made again from the same text keeps its variables. A graph can record it if it launches only on
--- the stream that it is given. A `const T &` takes what a `T` does, and a `T &` takes a tensor. A returned
--- `cudaError_t` other than success is an error.
---@class gpu.HostFunction
---@field name string
---@field arch string
---@field signature string such as "solve(const float* x, float* y, int n)"
---@field params gpu.KernelParameter[]
---@field log string the compiler's warnings
---@field files string[] the paths of the source, of the user's headers and of libraries given by path
---@field fingerprint string a hash of those files and of the options, wherever the files lie
local HostFunction = {__name = "gpu.HostFunction"}

local host_function = {}

--- If set, hears of each call just before it is made.
---@type fun(called: gpu.HostFunction, ...: any)?
host_function.observer = nil

--- What each keeps out of sight: its native code, and until its first call, the function that loads it.
local hidden = setmetatable({}, {__mode = "k"})

--- The libraries that have been loaded, by a digest of what they were made from. None is unloaded, so a
--- function that is made again gets the same one, with its variables as they are.
local loaded = {}

--- It goes through a file of a new name: to the loader, a path that it has seen is the library that it has.
local function open(key, image)
  if not loaded[key] then
    local made <close>, problem = new_scratch()
    local path = (made or options.fail("host_function: %s", problem)).path .. "/host_function.so"
    assert(system.write_file(path, image))
    loaded[key] = native.host_open(path)
  end
  return loaded[key]
end

--- The digest that each library that is loaded by its path had then.
local digests = {}

local function refuse_rebuilt(library)
  for i, path in ipairs(library.files) do
    local digest = library.inputs[#library.inputs - #library.files + i]
    if path:find("%.so[%d.]*$") then
      if (digests[path] or digest) ~= digest then
        options.fail("host_function: %s has changed since this process loaded it: restart gpulua", path)
      end
      digests[path] = digest
    end
  end
end

--- Loading runs the constructors of the user's variables, so it waits for the first call. A process that only
--- compiles a function, or sends it to a worker, runs none of its code.
local function load(state)
  local library, export = state.library, state.library.exports[state.place]
  refuse_rebuilt(library)
  native.host_link(state.code, open(state.key, library.image), "gpulua_call_" .. state.place,
    export.symbol and native.host_open(state.file), export.symbol)
  state.library = nil
end

--- Every call of every host function goes through here.
---@param self gpu.HostFunction
---@param ... any
---@return any ... its result, if it has one
function host_function.call(self, ...)
  local state = hidden[self]
  if native.is_tracing() then
    options.fail("%s: a reference cannot call a host function, whose error is unknown: call it in 'expect'",
      self.name)
  elseif state.library and not native.is_planning() then
    load(state)
  end
  if host_function.observer then
    host_function.observer(self, ...)
  end
  local returned, result, failure = native.host_call(state.code, ...)
  if not returned then
    native.raise(result, ("%s%s %s"):format(options.caller_position(), self.name, failure))
  elseif result ~= nil then
    return result
  end
end

HostFunction.__call = host_function.call
native.public_names[host_function.call] = "host_function"

function HostFunction:__tostring()
  return ("host function %s for %s"):format(self.signature, self.arch)
end

local function make(spec, library, place, key)
  local export = library.exports[place]
  local shown, labelled = signature.describe(export.name, export.params)
  local self = setmetatable({
    name = export.name,
    arch = spec.arch,
    signature = shown,
    params = export.params,
    log = diagnostics.warnings(library.log),
    files = {table.unpack(library.files)},
    fingerprint = native.digest(key .. place),
  }, HostFunction)
  local code = native.host_code({name = export.name, signature = shown, result = export.result,
    emulated = library.emulated}, labelled)
  hidden[self] = {code = code, library = library, place = place, key = key, file = spec.file,
    emulated_image = library.emulated and library.image}
  compiled.register(self,
    {maker = "gpu.kernel.host_function", spec = spec, place = place, inputs = library.inputs})
  return self
end

local function make_all(spec, emulated)
  local library, identity, functions = build(spec, emulated), {table.unpack(spec.name)}, {}
  for _, linked in ipairs(spec.link) do
    identity[#identity + 1] = "-l" .. linked:match("[^/]*$")
  end
  identity[#identity + 1] = emulated and "emulated"
  local key = description.fingerprint(spec, table.concat(identity, "\n"), library.inputs)
  native.expect_persisting() -- it may set a stream's access window
  for place = 1, #spec.name do
    functions[place] = make(spec, library, place, key)
  end
  return functions
end

--- Builds a C++ function with nvcc, or takes it from the cache. This needs no GPU. For a list of names it
--- returns a function for each; they take one compile, and share the source's variables.
---
---     -- needs a build with CUDA
---     local total = gpu.host_function {name = "total", source = [[
---       float total(const float *x, int n) { return n > 0 ? x[0] + total(x + 1, n - 1) : 0; }]]}
---     print(total(gpu.ones({8}, {device = "cpu"}), 8), total.signature)
---@param opts gpu.HostFunctionOptions
---@return gpu.HostFunction ...
function host_function.new(opts)
  return table.unpack(make_all(description.new("host_function", opts)))
end

--- The same function, built for the emulator. It has variables of its own.
---@param self gpu.HostFunction
---@return gpu.HostFunction
function host_function.emulated_twin(self)
  local state = hidden[self]
  state.twin = state.twin or make_all(compiled.recipe(self).spec, true)[state.place]
  return state.twin
end

--- What ptxas says of the kernels of a function that was built for the emulator, by symbol.
---@param self gpu.HostFunction
---@return table<string, gpu.kernel.Entry>
function host_function.emulated_kernels(self)
  local image, entries = hidden[self].emulated_image or "", {}
  for at in image:gmatch("()\127ELF") do
    for _, entry in ipairs((cubin.read(image:sub(at --[[@as integer]])) or {}).entries or {}) do
      entries[entry.symbol] = entry
    end
  end
  return entries
end

return host_function
