--- Python's functions as Lua's. They are plain closures, so they go wherever one does, to a worker too.
local functions = {}

---@param unit gpu.python.Unit
---@param name string
---@return fun(...): ...
function functions.new(unit, name)
  return function(...)
    return unit:call(name, ...)
  end
end

local MODEL = debug.getinfo(functions.new(functions --[[@as any]], ""), "S")

--- Whether a value was made by `functions.new`, in this process or in the one that sent it.
---@param value any
---@return boolean
function functions.is(value)
  local info = type(value) == "function" and debug.getinfo(value, "S")
  return info and info.source == MODEL.source and info.linedefined == MODEL.linedefined
end

return functions
