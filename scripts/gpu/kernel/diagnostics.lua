--- Words a failed compile for the user: their file and line, and a hint where the cause is a known trap.
local description = require "gpu.kernel.description"
local native = require "gpu.native"
local options = require "gpu.options"
local packages = require "gpu.packages"
local source = require "gpu.kernel.source"
local tables = require "gpu.tables"
local toolkit = require "gpu.kernel.toolkit"

local diagnostics = {}

local MAX_LINES = 60 -- of a log: the first errors are the ones that matter

local NOISE = {
  "ptxas info[^\n]*\n",
  "ptxas[ .]*%d+ bytes stack frame[^\n]*\n",
  " +%d+ bytes stack frame[^\n]*\n",
  source.NAME .. "%(%d+%): error.-\n\n",
  "__nv_name_map%(.-\n\n",
}

-- Names that nvcc supplies unasked, by the header that NVRTC needs.
local IMPLICIT = {
  ["stdint.h"] = {"int%d+_t"},
  ["stddef.h"] = {"uint", "ushort", "ulong", "offsetof"},
  ["math.h"] = {"INFINITY", "NAN", "HUGE_VALF?", "M_[%u%d_]+"},
  ["limits.h"] = {"U?INT_M%u+", "U?L?LONG_M%u+", "U?SHRT_M%u+", "[SU]?CHAR_%u+"},
}

-- Names that tutorials take for granted, and that nvcc would not know either.
local HEADERS = {
  ["stdint.h"] = {"uint%d+_t", "u?intptr_t", "U?INT%d+_M%u+"},
  ["float.h"] = {"FLT_%u+", "DBL_%u+"},
  ["cuda_fp16.h"] = {"_*half2?"},
  ["cuda_bf16.h"] = {"_*nv_bfloat162?"},
  ["cuda_fp8.h"] = {"__nv_fp8[%w_]+"},
}

--- The script in which a `source` is written, and the lines before it there.
local function origin(text)
  for _, path in ipairs(description.callers()) do
    local read, content = pcall(source.read, "kernel", path)
    content = read and content:gsub("\r\n?", "\n") or ""
    local at = content:find(text, 1, true)
    if at then
      return path, select(2, content:sub(1, at - 1):gsub("\n", ""))
    end
  end
end

local function point_at_script(log, text)
  local path, lines_before = origin(text)
  return not path and log or log:gsub(source.INLINE .. "([(:])(%d+)", function(mark, line)
    return path .. mark .. lines_before + tonumber(line)
  end)
end

local WANTED = {kernel = "kernel", host_function = "host"}
local NOUNS = {kernel = "__global__ function", host_function = "host function"}
local OTHERWISE = {
  kernel = "'%s' is a kernel, which gpu.kernel compiles and launches",
  host = "'%s' is a host function and not a kernel: gpu.host_function builds and calls it",
  device = "'%s' is a __device__ function, which only a kernel can call",
}

--- The definitions of a name that are of the kind that a description wants, and the names that have such.
local function candidates(spec, definitions, stem)
  local fitting, names = {}, {}
  for name, list in pairs(definitions) do
    for _, definition in ipairs(list) do
      if definition.kind == WANTED[description.caller(spec)] then
        fitting[#fitting + 1], names[name] = name == stem and definition or nil, true
      end
    end
  end
  return fitting, tables.sorted_keys(names)
end

--- What a name is, if the source defines it only as another kind of function than the description wants.
---@param spec gpu.KernelDescription
---@param name string
---@param definitions table<string, gpu.kernel.Definition[]>
---@return string?
function diagnostics.other_kind(spec, name, definitions)
  local stem = source.stem(name)
  local is_other = definitions[stem] and #candidates(spec, definitions, stem) == 0
  return is_other and OTHERWISE[definitions[stem][1].kind]:format(stem) or nil
end

local function list_overloads(name, fitting)
  local lines = {("'%s' is overloaded: give one of these as the name"):format(source.stem(name))}
  for i, definition in ipairs(fitting) do
    local parameters = table.concat(definition.parameters, ", "):gsub("%s*=[^,]*", ""):gsub("%s+", " ")
    lines[i + 1] = ("%s(%s)"):format(source.overload(name), parameters)
  end
  return table.concat(lines, "\n  ")
end

--- An error in the lines that follow the user's is one in the function's name, or in how their text ends.
--- The rest of such a log is noise.
local function explain_ending(spec, name, problem, excerpt, definitions)
  local stem, noun = source.stem(name), NOUNS[description.caller(spec)]
  local fitting, names = candidates(spec, definitions, stem)
  local is_about_name = excerpt:find("decltype") or excerpt:find("nv_mangled_name")
    or excerpt:find("_address")
    or excerpt:find("gpulua_call_") and not problem:find("linkage specification")
  if not is_about_name then
    return "the source ends too soon: is a } or a ; missing?"
  elseif #fitting == 0 then
    return ("there is no %s '%s'%s"):format(noun, stem, options.suggest(stem, names))
  elseif #fitting > 1 and not (fitting[1].is_template and fitting[2].is_template) then
    return list_overloads(name, fitting)
  end
  return ("%s\nhint: give the name with its namespace and its template arguments, as in 'ns::f<8>'")
    :format(problem:find("gpulua[_:]") and ("the name fits no instance of the %s, or several")
      :format(spec.link and noun or "kernel") or problem)
end

--- For each of some headers, the first of its names that a log calls undefined.
local function undefined_names(log, headers)
  local found = {}
  for name in log:gmatch('identifier "([%w_]+)" is undefined') do
    for header, patterns in pairs(headers) do
      for _, pattern in ipairs(patterns) do
        found[header] = found[header] or name:match("^" .. pattern .. "$")
      end
    end
  end
  return found
end

--- The `#include` lines that would give NVRTC the names that it missed and that nvcc knows.
---@param log string
---@return string
function diagnostics.implicit_includes(log)
  local found = undefined_names(log, IMPLICIT)
  found["math.h"] = found["math.h"] or log:find('namespace "std" has no member')
  return (table.concat(tables.sorted_keys(found), " "):gsub("(%S+) ?", "#include <%1>\n"))
end

local function lacks_cuda_header(log)
  local name = log:match('open source file "([^"]+)"') or ""
  for _, pattern in ipairs({"^cuda[_/]", "^crt/", "^nv/", "^cub/", "^mma%.h$", "^cooperative_groups"}) do
    if name:find(pattern) then
      return toolkit.missing_header() ~= nil
    end
  end
  return false
end

local function missing_include(log)
  local found = undefined_names(log, HEADERS)
  local header = tables.sorted_keys(found)[1]
  return header and ("%s needs #include <%s>"):format(found[header], header)
end

local function hint(spec, log)
  local first = log:match("[^\n]*error[^\n]*\n?[^\n]*") or ""
  for _, name in ipairs(tables.sorted_keys(spec.defines)) do
    if first:find("/include/") and first:find("%f[%w_]" .. name:match("[%w_]+") .. "%f[^%w_]") then
      return ("the define %s is also a name in that header: call it something else"):format(name)
    end
  end
  local vendors = first:match("(cublas)[%w_]*%.h: No such file") or first:match("(curand)[%w_]*%.h: No such")
    or first:match('open source file "(curand)[%w_]*%.h"')
  if log:find("^g[c+][c+]: No such file") then
    return "nvcc needs g++. To install it, run:\n  sudo apt install g++"
  elseif vendors then
    return ("%s is missing. To install it, run:\n  %s"):format(vendors, packages.command(vendors))
  elseif first:find('open source file.*#%s*include%s*"') or first:find("No such file.*#%s*include") then
    return "if the header is yours, add its folder to the option 'include'"
  elseif spec.link and log:find("undefined reference to") then
    return 'if it is in a library, name that in the option \'link\', as in link = "cublas"'
  elseif missing_include(log) then
    return missing_include(log)
  end
  if spec.compiler ~= "nvcc" and not spec.link and lacks_cuda_header(log) then
    return "CUDA's headers are missing. To install them, run:\n  " .. packages.command("headers")
  end
  local host_code = log:find("host function") or log:find("host variable") or log:find("open source file")
  if host_code and spec.compiler ~= "nvcc" and not spec.link then
    return 'a whole program, with host code and its headers, needs compiler = "nvcc"'
  end
end

--- A log less ptxas's report on resources, and less what is only about the lines that gpulua added.
---@param log string
---@return string
function diagnostics.warnings(log)
  for _, noise in ipairs(NOISE) do
    log = log:gsub(noise, "")
  end
  return (log:gsub("%s+$", ""))
end

local function shortened(log)
  local count = 0
  for at in log:gmatch("()\n") do
    count = count + 1
    if count == MAX_LINES then
      return log:sub(1, at) .. "(and more)"
    end
  end
  return log
end

--- Raises the compiler's log.
---@param spec gpu.KernelDescription
---@param log string
---@param inputs string[] the text of the source and its headers
---@return any never
function diagnostics.fail(spec, log, inputs)
  local caller, definitions = description.caller(spec), source.definitions(inputs)
  local advice = hint(spec, log) or ""
  local place, line, problem, excerpt = log:match("([^\n(]*)%((%d+)%): error: ([^\n]*)(.-)\n\n")
  local names = description.names(spec) -- a host function has a line for each
  local name = place == source.NAME and names[tonumber(line)] or names[1]
  local other_kind = diagnostics.other_kind(spec, name, definitions)
  local is_ours = place == source.NAME or place == "__nv_name_map"
  if other_kind and (is_ours or log:find("host function")) then
    log, advice = other_kind, ""
  elseif is_ours then
    log = explain_ending(spec, name, problem, excerpt, definitions)
  elseif spec.source then
    log = point_at_script(log, source.clean(caller, spec.source, source.INLINE))
  end
  log = shortened(diagnostics.warnings(log))
  advice = advice ~= "" and "\nhint: " .. advice or ""
  local message = ("%s: compile error: %s\n%s%s"):format(caller, name, log, advice)
  return native.raise("compile", options.caller_position() .. message)
end

local warned = {}

--- Writes a warning to the standard error, once in a process, and returns it as a line of a log.
---@param spec gpu.KernelDescription
---@param text string
---@return string
function diagnostics.warn(spec, text)
  local line = ("%s: warning: %s\n"):format(spec.file or source.INLINE, text)
  if not warned[line] then
    warned[line] = true
    io.stderr:write(line)
  end
  return line
end

--- The macros that the compiler's own headers read.
local TOOLKIT_MACROS = {"^_", "^NDEBUG$", "^CUB_", "^CUDA_", "^CCCL_", "^LIBCUDACXX_", "^THRUST_"}

local function is_named(name, texts)
  for _, pattern in ipairs(TOOLKIT_MACROS) do
    if name:find(pattern) then
      return true
    end
  end
  for _, text in ipairs(texts) do
    if text:find(name, 1, true) and text:find("%f[%w_]" .. name .. "%f[^%w_]") then
      return true
    end
  end
  return false
end

--- The words of the source, the nearest to a misspelt define being what was meant.
local function nearest_word(name, text)
  local words = {}
  for word in text:gmatch("%f[%w_][%a_][%w_]*") do
    words[word] = math.abs(#word - #name) <= 3 or nil
  end
  return options.suggest(name, tables.sorted_keys(words)):match("^ %(did you mean.*") or ""
end

--- Warns of each define that nothing names, since a sweep over it would measure one kernel again and again.
---@param unit gpu.kernel.Unit
---@return string log
function diagnostics.unused_defines(unit)
  local spec, lines = unit.spec, {}
  local texts = {table.concat(description.names(spec), " "), table.unpack(unit.inputs)}
  for _, value in pairs(spec.defines) do
    texts[#texts + 1] = value
  end
  for _, macro in ipairs(tables.sorted_keys(spec.defines)) do
    local name = macro:match("[%w_]+")
    if not is_named(name, texts) then
      lines[#lines + 1] = diagnostics.warn(spec,
        ("the source never names the define %s%s"):format(name, nearest_word(name, unit.inputs[1])))
    end
  end
  return table.concat(lines)
end

--- To the compiler it is only a warning when the source overrides one of `defines`. But a sweep over that
--- macro would then measure one kernel again and again.
---@param spec gpu.KernelDescription
---@param log string
function diagnostics.refuse_redefinition(spec, log)
  for line in log:gmatch("[^\n]+") do
    local name = line:match('redefinition of macro "([%w_]+)"')
      or line:match("['\"]([%w_]+)['\"] redefined")
    if spec.defines[name] then
      local advice = "the source overrides this define: put its #define inside #ifndef " .. name
      diagnostics.fail(spec, line .. "\nhint: " .. advice, {})
    end
  end
end

return diagnostics
