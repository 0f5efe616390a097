--- Words a failed compile for the user: their file and line, and a hint where the cause is a known trap.
local description = require "gpu.kernel.description"
local native = require "gpu.native"
local options = require "gpu.options"
local source = require "gpu.kernel.source"
local tables = require "gpu.tables"

local diagnostics = {
  --- What the compiler's log calls a `source`, and the lines that gpulua puts round the user's.
  INLINE = "<source>",
  DEFINES = "<defines>",
  NAME = "<name>",
}

local MAX_LINES = 60 -- of a log: the first errors are the ones that matter

local NOISE = {
  "ptxas info[^\n]*\n",
  "ptxas[ .]*%d+ bytes stack frame[^\n]*\n",
  " +%d+ bytes stack frame[^\n]*\n",
  diagnostics.NAME .. "%(%d+%): error.-\n\n",
  "__nv_name_map%(.-\n\n",
}

-- Names that nvcc supplies unasked, or that tutorials take for granted, by the header that NVRTC needs.
local HEADERS = {
  ["stdint.h"] = {"u?int%d+_t", "u?intptr_t"},
  ["stddef.h"] = {"uint", "ushort"},
  ["math.h"] = {"INFINITY", "NAN", "M_PI"},
  ["float.h"] = {"FLT_%u+", "DBL_%u+"},
  ["limits.h"] = {"U?INT_M%u+"},
  ["cuda_fp16.h"] = {"_*half2?"},
  ["cuda_bf16.h"] = {"_*nv_bfloat162?"},
}

--- The script in which a `source` is written, and the lines before it there.
local function origin(text)
  for _, path in ipairs(description.callers()) do
    local read, content = pcall(source.read, path)
    content = read and content:gsub("\r\n?", "\n") or ""
    local at = content:find(text, 1, true)
    if at then
      return path, select(2, content:sub(1, at - 1):gsub("\n", ""))
    end
  end
end

local function point_at_script(log, text)
  local path, lines_before = origin(text)
  return not path and log or log:gsub(diagnostics.INLINE .. "([(:])(%d+)", function(mark, line)
    return path .. mark .. lines_before + tonumber(line)
  end)
end

--- An error in the lines that follow the user's is one in the kernel's name, or in how their text ends.
--- The rest of such a log is noise.
local function explain_ending(spec, problem, excerpt, kernels)
  local stem = source.stem(spec.name)
  if not (excerpt:find("decltype") or excerpt:find("nv_mangled_name") or excerpt:find("_address")) then
    return "the source ends too soon: is a } or a ; missing?"
  elseif not kernels[stem] then
    local suggestion = options.suggest(stem, tables.sorted_keys(kernels))
    return ("there is no __global__ function '%s'%s"):format(stem, suggestion)
  end
  return ("%s\nhint: give the name with its namespace and its template arguments, as in 'ns::f<8>'")
    :format(problem:find("gpulua_") and "the name fits no instance of the kernel, or several" or problem)
end

local function missing_include(log)
  for name in log:gmatch('identifier "([%w_]+)" is undefined') do
    for header, patterns in pairs(HEADERS) do
      for _, pattern in ipairs(patterns) do
        if name:find("^" .. pattern .. "$") then
          return ("%s needs #include <%s>"):format(name, header)
        end
      end
    end
  end
end

local function hint(spec, log)
  local first = log:match("[^\n]*error[^\n]*\n?[^\n]*") or ""
  for _, name in ipairs(tables.sorted_keys(spec.defines)) do
    if first:find("/include/") and first:find("%f[%w_]" .. name:match("[%w_]+") .. "%f[^%w_]") then
      return ("the define %s is also a name in that header: call it something else"):format(name)
    end
  end
  if first:find('open source file.*#%s*include%s*"') then
    return "if the header is yours, add its folder to the option 'include'"
  elseif missing_include(log) then
    return missing_include(log)
  end
  local host_code = log:find("host function") or log:find("host variable") or log:find("open source file")
  if host_code and spec.compiler ~= "nvcc" then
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
---@param kernels table<string, string[]> those that the source declares
---@return any never
function diagnostics.fail(spec, log, kernels)
  local advice = hint(spec, log)
  local place, problem, excerpt = log:match("([^\n(]*)%(%d+%): error: ([^\n]*)(.-)\n\n")
  if place == diagnostics.NAME or place == "__nv_name_map" then
    log = explain_ending(spec, problem, excerpt, kernels)
  elseif spec.source then
    log = point_at_script(log, source.clean(spec.source, diagnostics.INLINE))
  end
  log = shortened(diagnostics.warnings(log))
  advice = advice and "\nhint: " .. advice or ""
  local message = ("kernel: compile error: %s\n%s%s"):format(spec.name, log, advice)
  return native.raise("compile", options.caller_position() .. message)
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
