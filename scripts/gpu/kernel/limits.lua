--- Warns of a kernel that may need more stack, heap or printf buffer than a CUDA context starts with. The GPU
--- says nothing useful then: there is a fault, a null pointer, or lines are missing.
local diagnostics = require "gpu.kernel.diagnostics"
local native = require "gpu.native"

local limits = {}

local MANY_THREADS = 1 << 15 -- an H100's buffer holds about twice as many short lines

--- The functions that each one in some PTX calls, by symbol.
local function call_graph(ptx)
  local callees = {}
  for symbol, body in ptx:gmatch("%f[%w_$]([%w_$]+)%b()[^{;]*\n(%b{})") do
    callees[symbol] = {}
    for operands in body:gmatch("%scall%f[.%s][.%a]*([^;]*)") do
      table.insert(callees[symbol], operands:gsub("%b()", ""):match("[%w_$%%]+") or "")
    end
  end
  return callees
end

--- The set of the limits that a kernel, or what it calls, depends on.
---@param ptx? string
---@param symbol string
---@return {stack?: boolean, heap?: boolean, printf?: boolean}
function limits.used(ptx, symbol)
  local callees, state, used = ptx and ptx:find("\tcall", 1, true) and call_graph(ptx) or {}, {}, {}
  local function visit(name)
    used.stack = used.stack or state[name] == "open"
    if not state[name] then
      state[name] = "open"
      for _, callee in ipairs(callees[name] or {}) do
        visit(callee)
      end
      state[name] = "closed"
    end
  end
  visit(symbol)
  used.heap, used.printf = state.malloc ~= nil, state.vprintf ~= nil
  return used
end

local ADVICE = {
  stack = "%s is recursive, and a thread's stack has 1 KiB: if it faults, set limits = {stack = BYTES}",
  heap = "%s allocates, and the heap has 8 MiB: if it gets null, set limits = {heap = BYTES}",
}

--- Warns of recursion and of allocation, unless the description gives those limits.
---@param spec gpu.KernelDescription
---@param used table<string, boolean>
---@return string log
function limits.warn(spec, used)
  local lines = {}
  for _, name in ipairs {"stack", "heap"} do
    if used[name] and not (spec.limits or {})[name] then
      lines[#lines + 1] = diagnostics.warn(spec, ADVICE[name]:format(spec.name))
    end
  end
  return table.concat(lines)
end

local function volume(extent)
  return type(extent) == "table" and 1.0 * extent[1] * (extent[2] or 1) * (extent[3] or 1) or 1.0 * extent
end

--- A `launch` method that warns if so many threads may print that lines will be lost; nil if none is needed.
---@param spec gpu.KernelDescription
---@param used table<string, boolean>
---@return function?
function limits.watchful_launch(spec, used)
  if used.printf and not (spec.limits or {}).printf then
    return function(self, opts, ...)
      native.launch(self, opts, ...)
      if volume(opts.grid) * volume(opts.block) > MANY_THREADS then
        diagnostics.warn(spec, ("%s calls printf, and has over %d threads: if lines are missing, raise the "
          .. "buffer's size with limits = {printf = BYTES}"):format(spec.name, MANY_THREADS))
      end
    end
  end
end

return limits
