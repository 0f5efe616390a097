--- Compiles one kernel of a source in C++, with either compiler, and finds its parameters' types.
local binary = require "gpu.binary"
local cubin = require "gpu.kernel.cubin"
local diagnostics = require "gpu.kernel.diagnostics"
local native = require "gpu.native"
local nvcc = require "gpu.kernel.nvcc"
local nvrtc = require "gpu.kernel.nvrtc"
local options = require "gpu.options"
local signature = require "gpu.kernel.signature"
local source = require "gpu.kernel.source"
local tables = require "gpu.tables"

---@class gpu.kernel.DeviceCode
---@field binary gpu.kernel.Binary
---@field module gpu.kernel.Cubin
---@field types string[] of the kernel's parameters

local PROBE = "template __global__ void gpulua_signature<%d, decltype(gpulua_plain(%s))>();\n"

--- nvcc cannot be asked for a kernel by name. Taking its address instantiates it, and puts its symbol in PTX.
local ADDRESS = "__device__ const void *gpulua_address = (const void *)%s;\n"

local function with_probes(unit, name, probes)
  local text = ("%s\n\n%s%s%s"):format(unit.text, source.line_mark(source.NAME),
    binary.read("kernels/user/signature.cuh"), probes)
  return tables.merge(unit, {name = name, text = text})
end

--- Compiles a job, and again with whatever its errors show that it takes for granted.
local function compile(job)
  local compiled, log = (job.spec.compiler == "nvcc" and nvcc.compile or nvrtc)(job)
  if compiled then
    return nvcc.link(job, compiled)
  end
  local mended = nvcc.mend(job, log or "")
  if not mended and job.spec.compiler ~= "nvcc" then
    local includes = diagnostics.implicit_includes(log or "")
    mended = not job.text:find(includes, 1, true) and tables.merge(job, {text = includes .. job.text}) or nil
  end
  if mended then
    return compile(mended)
  end
  return nil, log
end

local function read(spec, compiled)
  diagnostics.refuse_redefinition(spec, compiled.log)
  return cubin.read(compiled.image)
    or options.fail("kernel: what these options make is not a cubin, or is cut short")
end

local function compile_alone(unit)
  local spec = unit.spec
  local bare, parameters = source.overload(spec.name)
  local expression = parameters and ("static_cast<void (*)%s>(%s)"):format(parameters, bare) or bare
  local probes = PROBE:format(1, expression) .. (spec.compiler == "nvcc" and ADDRESS:format(expression) or "")
  local compiled, log = compile(with_probes(unit, expression, probes))
  compiled = compiled or diagnostics.fail(spec, log or "", unit.inputs)
  local module = read(spec, compiled)
  local types = signature.probed_types(module.entries, 1)
    or options.fail("kernel: '%s' is not a __global__ function", spec.name)
  return {binary = compiled, module = module, types = types}
end

--- The kernels that a bare name picks, in a fixed order, and whether the source defines several of any sort.
local function plain_kernels(definitions)
  local stems, count = {}, 0
  for _, stem in ipairs(tables.sorted_keys(definitions)) do
    local first = definitions[stem][1]
    if first.kind == "kernel" then
      count = count + (first.is_template and 2 or #definitions[stem])
      stems[#stems + 1] = #definitions[stem] == 1 and not first.is_template and stem or nil
    end
  end
  return stems, count > 1
end

--- A kernel may be inside a namespace or an `#if 0`. Then `::name` finds the stand-in, which returns an int.
local function probes_of(stems)
  local stand_ins, probes = {}, {}
  for i, stem in ipairs(stems) do
    stand_ins[i], probes[i] = ("int %s();"):format(stem), PROBE:format(i, "::" .. stem)
  end
  return ("namespace gpulua_absent { %s }\nusing namespace gpulua_absent;\n%s")
    :format(table.concat(stand_ins), table.concat(probes))
end

--- The only kernel with this name among those that the source has by itself. Its mangled name must tell all
--- that a probe would: a type that goes by value and is no number may be an enum.
local function find_by_symbol(module, name)
  local symbol, types
  for _, entry in ipairs(module.entries) do
    local found, parameters = signature.demangle(entry.symbol)
    if signature.same_name(found, name) then
      if symbol then
        return nil
      end
      symbol, types = entry.symbol, parameters
    end
  end
  return symbol, types and signature.are_plain(types) and types or nil
end

--- nvcc takes seconds, so one compile of a source serves all its kernels. It lacks only the instances of
--- templates that the source does not launch. Where they are the point, as in a sweep, it is not tried.
local function find_in_whole(unit, definitions)
  local spec, text = unit.spec, table.concat(unit.inputs, "\n")
  local stems, several = plain_kernels(definitions)
  local stem, number = source.stem(spec.name), nil
  stems = text:find("namespace%s*{") and {} or stems -- there `::name` would find the stand-in as well
  for i, each in ipairs(stems) do
    number = each == spec.name and i or number
  end
  local is_template = spec.name:find("<")
  if not several or is_template and (next(spec.defines) or not text:find(stem .. "%s*<[^;]-<<<")) then
    return nil
  end
  local compiled, log = compile(with_probes(unit, "", probes_of(stems)))
  if not compiled then
    return not assert(log):find(source.NAME, 1, true) and diagnostics.fail(spec, log, unit.inputs) or nil
  end
  local module = read(spec, compiled)
  local symbol, types = find_by_symbol(module, spec.name)
  types = number and signature.probed_types(module.entries, number) or types
  if symbol and types then
    local own = {symbol = symbol, spill_bytes = native.spill_bytes(compiled.log, symbol)}
    return {binary = tables.merge(compiled, own), module = module, types = types}
  end
end

---@param unit gpu.kernel.Unit whose description has a name
---@return gpu.kernel.DeviceCode
return function(unit)
  return unit.spec.compiler == "nvcc" and find_in_whole(unit, source.definitions(unit.inputs))
    or compile_alone(unit)
end
