--- gpu.python: the functions and values of a Python file, by name.
local Unit = require "gpu.python.unit"
local functions = require "gpu.python.functions"
local options = require "gpu.options"

---@class gpu.PythonOptions
---@field file? string a .py file, looked for in the working folder and then beside the script
---@field source? string Python, in place of `file`; it may be indented
---@field arrays? "torch"|"cupy"|"numpy" what tensors become; the library that it imports unless given

--- The functions and values of a Python module, by name. A name may have dots, as in `py["torch.mm"]`. A
--- returned array is copied only if it is read-only, unaligned, byte-swapped or has a negative stride. NumPy
--- takes no bf16 or fp8. The judge takes `NotImplementedError` as "unsupported". A journal measures again if
--- the file, a module beside it that it imports, or a library's version changes.
---@class gpu.PythonModule
---@field [string] any

local python = {}

--- The functions that each unit has been asked for. They are not in the module's table, whose digest must not
--- depend on what has been read from it.
local found = setmetatable({}, {__mode = "k"})

--- What a module gives for a name.
---@param unit gpu.python.Unit
---@param name any
---@return any
function python.index(unit, name)
  found[unit] = found[unit] or {}
  if not found[unit][name] then
    local kind, value = unit:get(options.argument("python", "a name", name, {type = "string"}))
    if kind == "value" then
      return value
    end
    found[unit][name] = functions.new(unit, name)
  end
  return found[unit][name]
end

--- A Python file or source, whose functions take and return tensors with no copy. It is run when a name is
--- first read from it, by the Python of the active environment.
---
---     -- needs Python with NumPy
---     local py = gpu.python {source = [[
---       import numpy as np
---       def norms(x): return np.linalg.norm(x, axis=1)
---     ]]}
---     print(py.norms(gpu.ones {2, 16}))
---@param opts gpu.PythonOptions
---@return gpu.PythonModule
function python.new(opts)
  local unit = Unit.new(opts)
  return setmetatable({}, {
    __name = "gpu.PythonModule",
    __index = function(_, name) return python.index(unit, name) end,
    __newindex = function()
      options.fail("python: a module's variables cannot be set from Lua: pass the value to a function")
    end,
    __tostring = function() return "Python module of " .. unit.name end,
  })
end

return python
