--- From a description to a kernel's machine code, and to all that is known about it.
local binary = require "gpu.binary"
local cubin = require "gpu.kernel.cubin"
local description = require "gpu.kernel.description"
local device_code = require "gpu.kernel.device_code"
local diagnostics = require "gpu.kernel.diagnostics"
local nvcc = require "gpu.kernel.nvcc"
local options = require "gpu.options"
local signature = require "gpu.kernel.signature"
local source = require "gpu.kernel.source"
local tables = require "gpu.tables"

---@class gpu.kernel.Build
---@field binary gpu.kernel.Binary
---@field module gpu.kernel.Cubin
---@field entry gpu.kernel.Entry
---@field params gpu.KernelParameter[]
---@field constant_types? table<string, string|false>
---@field inputs string[] the text of everything that it was made from
---@field files string[] the paths of those that are files

local function only_name(names)
  if #names ~= 1 then
    options.fail("kernel: option 'name' is required, since %s", #names == 0 and "no kernel was found"
      or "there are several kernels: " .. table.concat(names, ", "))
  end
  return names[1]
end

--- The symbol that has this name. Spaces, integers' suffixes and, if that leaves no doubt, template arguments
--- may be left out.
local function choose_symbol(spec, symbols)
  local names, whole, exact, loose = {}, {}, {}, {}
  for i, symbol in ipairs(symbols) do
    local name, types = signature.demangle(symbol)
    names[i], whole[i] = name, types and ("%s(%s)"):format(name, table.concat(types, ", ")) or name
  end
  spec.name = spec.name or only_name(names)
  for i, symbol in ipairs(symbols) do
    local is_exact = symbol == spec.name or signature.same_name(names[i], spec.name)
      or signature.same_name(whole[i], spec.name)
    exact[#exact + 1] = is_exact and symbol or nil
    loose[#loose + 1] = names[i]:gsub("%b<>$", "") == spec.name and symbol or nil
  end
  local matches = #exact > 0 and exact or loose
  if #matches > 1 then
    options.fail("kernel: '%s' could be any of %s", spec.name, table.concat(matches, ", "))
  end
  return matches[1] or options.fail("kernel: %s has no kernel '%s'%s", spec.file, spec.name,
    options.suggest(spec.name, names))
end

local function entry_of(module, symbol, name)
  for _, entry in ipairs(module.entries) do
    if entry.symbol == symbol then
      return entry
    end
  end
  options.fail("kernel: '%s' is not a __global__ function", name)
end

local function read_module(image, what)
  return cubin.read(image) or options.fail("kernel: %s is not a cubin, or is cut short", what)
end

local builders = {}

function builders.cu(spec)
  local unit = source.unit(spec)
  local inputs, kernels = unit.inputs, source.kernels(unit.inputs)
  spec.name = spec.name or only_name(tables.sorted_keys(kernels))
  local warnings, code = diagnostics.unused_defines(unit), device_code(unit)
  local entry = entry_of(code.module, code.binary.symbol, spec.name)
  local stem, is_overload = source.stem(spec.name), select(2, source.overload(spec.name)) ~= nil
  local written = is_overload and signature.written(source.definitions(inputs)[stem], code.types)
    or not is_overload and kernels[stem] or nil
  return {binary = tables.merge(code.binary, {log = warnings .. code.binary.log}), module = code.module,
    entry = entry, params = signature.of_source(entry.sizes, code.types, written), inputs = inputs,
    files = unit.files, constant_types = next(code.module.variables) and source.constants(inputs)}
end

function builders.ptx(spec)
  local text, symbols = source.clean("kernel", source.read("kernel", spec.file), spec.file), {}
  for symbol in text:gsub("//[^\n]*", ""):gmatch("%.entry%s+([%w_$%%]+)%s*%b()%s*[^;%s]") do
    symbols[#symbols + 1] = symbol
  end
  local symbol = choose_symbol(spec, symbols)
  local compiled, log = nvcc.assemble({spec = spec, name = symbol, path = spec.file, text = text,
    headers = {}, links = {}, version = "", inputs = {}, files = {}})
  compiled = compiled or diagnostics.fail(spec, log or "", {})
  local module = read_module(compiled.image, "what these options make")
  local entry = entry_of(module, symbol, spec.name)
  return {binary = compiled, module = module, entry = entry, params = signature.of_binary(entry, text),
    inputs = {text}, files = {spec.file}}
end

function builders.cubin(spec)
  local image, symbols = source.read("kernel", spec.file), {}
  local module = read_module(image, spec.file)
  for i, entry in ipairs(module.entries) do
    symbols[i] = entry.symbol
  end
  local entry = entry_of(module, choose_symbol(spec, symbols), spec.name)
  if tonumber(spec.arch:match("%d+")) ~= module.compute then
    spec.arch = "sm_" .. module.compute
  end
  return {binary = {image = image, symbol = entry.symbol, log = ""}, module = module, entry = entry,
    params = signature.of_binary(entry), inputs = {image}, files = {spec.file}}
end

--- Compiles or reads a kernel. It adds what it finds to the description: the name, and headers' folders.
---@param spec gpu.KernelDescription
---@return gpu.kernel.Build
return function(spec)
  if not binary.cuda then
    options.fail("kernel: this gpulua was built without CUDA")
  end
  return builders[description.format(spec)](spec)
end
