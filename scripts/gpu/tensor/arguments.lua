--- Checks the arguments of the tensor ops that are written in Lua, in the words that the native ones use.
local native = require "gpu.native"
local options = require "gpu.options"

local arguments = {}

---@param caller string
---@param what string
---@param value any
---@return integer[] shape
function arguments.tensor(caller, what, value)
  if options.argument(caller, what, value, {type = "tensor"}):is_freed() then
    options.fail("%s: %s has been freed", caller, what)
  end
  return value.shape
end

--- The same for the `self` of a method.
---@param caller string
---@param self any
---@return integer[] shape
function arguments.self(caller, self)
  if not native.is_tensor(self) then
    options.fail("%s: the tensor must be a tensor, got %s (call methods with a colon, not a dot)", caller,
      options.describe(self))
  end
  return (arguments.tensor(caller, "the tensor", self))
end

--- A dimension that may count from the end, as one that counts from the start.
---@param caller string
---@param value any
---@param rank integer
---@return integer
function arguments.dim(caller, value, rank)
  local dim = options.argument(caller, "dim", value, {type = "integer"})
  if dim == 0 or dim > rank or dim < -rank then
    options.fail("%s: dim is %d, out of range for a tensor of %d dimension%s (they count from 1)", caller,
      dim, rank, rank == 1 and "" or "s")
  end
  return dim < 0 and dim + rank + 1 or dim
end

--- A copy of a list whose items all pass a rule.
---@param caller string
---@param what string
---@param value any
---@param rule gpu.options.Rule
---@return any[]
function arguments.list(caller, what, value, rule)
  local items, count = {}, 0
  for key in next, options.argument(caller, what, value, {type = "table"}) do
    if type(key) == "string" then
      options.fail("%s: only items go in %s, but it has the key %s", caller, what, options.describe(key))
    end
    count = count + 1
  end
  for i = 1, count do
    items[i] = options.argument(caller, ("item %d of %s"):format(i, what), rawget(value, i), rule)
  end
  return items
end

return arguments
