--- Ops that are a comparison and then a choice or a count. They need no kernels and no error rules.
local arguments = require "gpu.tensor.arguments"
local format = require "gpu.format"
local native = require "gpu.native"
local options = require "gpu.options"

---@class gpu.Tensor
local Tensor = native.tensor_metatable.__methods

local function triangle(caller, t, diagonal, keeps)
  local shape = arguments.self(caller, t)
  if #shape < 2 then
    options.fail("%s: the tensor must have at least 2 dimensions, but is %s", caller, format.shape(shape))
  end
  local rows, columns, indices = shape[#shape - 1], shape[#shape], {dtype = "i64", device = t.device}
  diagonal = options.argument(caller, "diagonal", diagonal == nil and 0 or diagonal, {type = "integer"})
  if t:numel() == 0 then
    return t:clone()
  end
  diagonal = math.max(-rows, math.min(diagonal, columns))
  local on_diagonal = native.arange(1 + diagonal, rows + diagonal, indices):unsqueeze(2)
  return native.where(keeps(native.arange(1, columns, indices), on_diagonal), t, 0)
end

--- A copy with zeros above a diagonal of the last two dimensions.
---
---     local t = gpu.ones {3, 3}
---     print(t:tril(), t:triu(1))
---@param diagonal? integer 0, the default, is the main one, and 1 is the one above it
---@return gpu.Tensor
function Tensor:tril(diagonal)
  return (triangle("tril", self, diagonal, Tensor.le))
end

--- A copy with zeros below a diagonal of the last two dimensions.
---@param diagonal? integer 0, the default, is the main one, and 1 is the one above it
---@return gpu.Tensor
function Tensor:triu(diagonal)
  return (triangle("triu", self, diagonal, Tensor.ge))
end

--- A bool tensor: whether any element is true, or is not zero. It is false if there are no elements.
---
---     local t = gpu.tensor {{0, 1}, {2, 3}}
---     print(t:gt(2):any():item(), t:all(2))
---@param dim? integer|integer[]|gpu.ReduceOptions
---@param opts? gpu.ReduceOptions
---@return gpu.Tensor
function Tensor:any(dim, opts)
  arguments.self("any", self)
  local flags = self.dtype == "bool" and self or self:ne(0)
  return (flags:amax(dim, opts):ne(0))
end

--- A bool tensor: whether every element is true, or is not zero. It is true if there are no elements.
---@param dim? integer|integer[]|gpu.ReduceOptions
---@param opts? gpu.ReduceOptions
---@return gpu.Tensor
function Tensor:all(dim, opts)
  arguments.self("all", self)
  return (self:eq(0):amax(dim, opts):eq(0))
end
