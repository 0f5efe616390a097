--- gpu.kernel: a user's own CUDA kernel, compiled, described and launched.
local build = require "gpu.kernel.build"
local compiled = require "gpu.kernel.compiled"
local description = require "gpu.kernel.description"
local diagnostics = require "gpu.kernel.diagnostics"
local limits = require "gpu.kernel.limits"
local native = require "gpu.native"
local occupancy = require "gpu.kernel.occupancy"
local options = require "gpu.options"
local sass = require "gpu.kernel.sass"
local signature = require "gpu.kernel.signature"
local source = require "gpu.kernel.source"
local tables = require "gpu.tables"
local toolkit = require "gpu.kernel.toolkit"

--- A compiled kernel.
---@class gpu.Kernel
---@field name string
---@field symbol string its name in the cubin
---@field arch string
---@field signature string such as "saxpy(int n, float a, const float* x, float* y)"
---@field params gpu.KernelParameter[]
---@field registers integer for each thread
---@field spill_bytes? integer for each thread; a .cubin file does not say
---@field stack_bytes integer for each thread: spills, and arrays that could not stay in registers
---@field shared_bytes integer static shared memory, for each block
---@field max_threads? integer in a block, from `__launch_bounds__`
---@field log string the compiler's warnings
---@field files string[] the paths of the source and of the user's headers
---@field fingerprint string a hash of the source, its headers and the options, wherever the files lie
---@field package code userdata
local Kernel = {__name = "gpu.Kernel", launch = native.launch}
Kernel.__index = Kernel

--- What each kernel keeps out of sight: its description, its build and the values of its constants.
local hidden = setmetatable({}, {__mode = "k"})

local kernel = {}

local function hidden_of(self, method)
  return hidden[self] or options.fail("%s: self must be a kernel (call its methods with a colon), got %s",
    method, options.describe(self))
end

--- The public fields of a kernel.
local function fields_of(spec, built)
  local entry, shown, labelled = built.entry, signature.describe(spec.name, built.params)
  local used = limits.used(built.binary.ptx, entry.symbol)
  local fields = {
    launch = limits.watchful_launch(spec, used) or native.launch, -- found sooner here than in the metatable
    name = spec.name,
    symbol = entry.symbol,
    arch = spec.arch,
    signature = shown,
    params = built.params,
    registers = entry.registers,
    spill_bytes = built.binary.spill_bytes,
    stack_bytes = entry.stack_bytes,
    shared_bytes = entry.shared_bytes,
    max_threads = entry.max_threads,
    log = diagnostics.warnings(limits.warn(spec, used) .. built.binary.log),
    files = built.files,
    fingerprint = description.fingerprint(spec, spec.name, built.inputs),
  }
  local labels = {}
  for i, parameter in ipairs(built.params) do
    labels[i] = ("argument %d (%s)"):format(i, signature.show(parameter))
  end
  local model = tables.merge(fields, entry, {image = built.binary.image, prefer = spec.prefer},
    {ptx = built.binary.ptx, compute = tonumber(spec.arch:match("%d+")), labels = table.concat(labels, "\n")},
    spec.limits or {})
  fields.code = native.code(model, labelled)
  return fields
end

--- Compiles a kernel, or takes it from the cache. This needs no GPU.
---
---     -- needs a build with CUDA
---     local fill = gpu.kernel {source = "__global__ void fill(float *x, float v) { x[threadIdx.x] = v; }"}
---     local x = gpu.empty {32}
---     fill:launch({grid = 1, block = 32}, x, 1.5)
---     print(x, fill.registers, gpu.is_kernel(fill))
---@param opts gpu.KernelOptions
---@return gpu.Kernel
function kernel.new(opts)
  local spec = description.new("kernel", opts)
  local built = build(spec)
  local self = setmetatable(fields_of(spec, built), Kernel)
  hidden[self] = {spec = spec, ptx = built.binary.ptx, image = built.binary.image,
    variables = built.module.variables, constants = {}, types = built.constant_types or {}}
  local ptx = built.binary.ptx
  if not ptx or ptx:find("evict_last", 1, true) or ptx:find("cache_hint", 1, true) then
    native.expect_persisting()
  end
  compiled.register(self, {maker = "gpu.kernel", spec = spec, inputs = built.inputs})
  return self
end

--- Whether a value is a kernel.
---@param value any
---@return boolean
function kernel.is_kernel(value)
  return hidden[value] ~= nil
end

--- Whether a value is a kernel that has been given constants, which are no part of its description.
---@param value any
---@return boolean
function kernel.has_constants(value)
  return hidden[value] ~= nil and next(hidden[value].constants) ~= nil
end

--- Plain data from which `gpu.kernel` makes this kernel again, in any process and any working folder.
---@return gpu.KernelDescription
function Kernel:description()
  return description.copy(hidden_of(self, "description").spec)
end

--- The PTX of the kernel's whole source.
---@return string
function Kernel:ptx()
  local state = hidden_of(self, "ptx")
  local ptx = signature.without_probe(state.ptx or options.fail("ptx: a .cubin file has no PTX"))
  if description.format(state.spec) ~= "cu" or toolkit.asks_for_lines(state.spec) then
    return ptx
  end
  ptx = ptx:gsub("\n\t%.loc\t[^\n]*", ""):gsub("\n\t%.file\t[^\n]*", "")
  return (ptx:gsub("\n\t%.section\t%.debug_str%s*%b{}", ""))
end

--- The machine code of the kernel's whole source, as the bytes of a .cubin file. `k.symbol` names the kernel
--- in it. This needs no GPU.
---
---     -- needs a build with CUDA
---     local k = gpu.kernel {file = "softmax.cu"}
---     assert(io.open("softmax.cubin", "wb")):write(k:cubin()):close()
---     print(k.symbol)
---@return string
function Kernel:cubin()
  return hidden_of(self, "cubin").image
end

--- The kernel's machine code as text, from the toolkit's nvdisasm. With `-lineinfo` among the options, it
--- names the source lines. This needs no GPU.
---
---     -- needs nvdisasm
---     print(gpu.kernel {file = "softmax.cu"}:sass())
---@return string
function Kernel:sass()
  local state = hidden_of(self, "sass")
  state.sass = state.sass or sass(state.image, self.symbol, toolkit.asks_for_lines(state.spec))
  return state.sass
end

--- How full an SM is with blocks of this size. This needs no GPU.
---
---     -- needs a build with CUDA
---     local k = gpu.kernel {file = "softmax.cu"}
---     print(k:occupancy(256))
---     print(k:ptx(), k:description().file)
---@param block integer|integer[] as for a launch
---@param shared? integer bytes of dynamic shared memory
---@return number fraction of the warps that an SM can hold, from 0 to 1
---@return integer blocks that an SM holds at once
---@return string limit what allows no more: "threads", "blocks", "registers" or "shared"
function Kernel:occupancy(block, shared)
  hidden_of(self, "occupancy")
  return occupancy.of_kernel(self, block, shared)
end

--- The symbol of a variable, which must have room for the value.
local function find_variable(variables, name, value)
  local symbols = {}
  for symbol in pairs(variables) do
    symbols[signature.demangle(symbol)] = symbol
  end
  local symbol = variables[name] and name or symbols[name]
  if not symbol then
    options.fail("set_constant: there is no __constant__ or __device__ variable '%s'%s", name,
      options.suggest(name, tables.sorted_keys(symbols)))
  end
  local bytes = value:numel() * native.dtype_info(value.dtype).size
  if bytes > variables[symbol] then
    options.fail("set_constant: '%s' holds %d bytes, and the value has %d", name, variables[symbol], bytes)
  end
  return symbol
end

local function as_tensor(value)
  if native.is_tensor(value) then
    return value.device == "cpu" and value:to(native.device()):contiguous() or value:contiguous()
  elseif (getmetatable(value) or {}).__name ~= "gpu.Bytes" then
    options.fail("set_constant: the value must be a tensor or a gpu.bytes, got %s", options.describe(value))
  end
  return native.tensor({value:data():byte(1, -1)}, {dtype = "u8"})
end

--- Copies a value to the start of a `__constant__` or `__device__` variable, in order with the launches. Each
--- kernel has its own copy of its source's variables. A variable of a built-in type takes only a tensor of
--- that dtype.
---
---     -- needs a build with CUDA
---     local k = gpu.kernel {source = [[
---       __constant__ float weights[4];
---       __global__ void read(float *x) { x[threadIdx.x] = weights[threadIdx.x]; }]]}
---     k:set_constant("weights", gpu.arange(1, 4))
---     k:launch({grid = 1, block = 4}, gpu.empty {4})
---@param name string as C++ spells it: "ns::weights"
---@param value gpu.Tensor|gpu.Bytes
function Kernel:set_constant(name, value)
  local state = hidden_of(self, "set_constant")
  options.argument("set_constant", "the name", name, {type = "string"})
  local tensor, written = as_tensor(value), state.types[source.stem(name)]
  local dtype = native.is_tensor(value) and written and signature.dtype(written)
  if dtype and dtype ~= tensor.dtype then
    options.fail("set_constant: '%s' holds %s, and the value is %s", name, written, tensor.dtype)
  end
  native.set_constant(self, find_variable(state.variables, name, tensor), tensor)
  state.constants[name] = value
end

--- Compiles the kernel's files as they are now, and sets its constants again from the values last given.
--- If that fails it raises, and the kernel stays as it was. Graphs keep the code that they recorded.
---
---     -- needs a build with CUDA
---     local k = gpu.kernel {file = "softmax.cu"}
---     -- Edit the file, and then:
---     print(k:reload(), k.registers)
---@return boolean changed
function Kernel:reload()
  local state = hidden_of(self, "reload")
  local fresh = kernel.new(state.spec)
  if fresh.fingerprint == self.fingerprint then
    return false
  end
  for name, value in pairs(state.constants) do
    -- The edit may well have removed the variable.
    pcall(fresh.set_constant, fresh, name, value)
  end
  for name in pairs(self) do
    self[name] = nil
  end
  for name, value in pairs(fresh) do
    self[name] = value
  end
  hidden[self] = hidden[fresh]
  compiled.replace(self, fresh)
  return true
end

function Kernel:__tostring()
  local spills = self.spill_bytes and (", %d bytes of spills"):format(self.spill_bytes) or ""
  return ("kernel %s for %s: %d registers%s, %d bytes of shared memory")
    :format(self.signature, self.arch, self.registers, spills, self.shared_bytes)
end

options.publish(Kernel)

return kernel
