--- Small tensor operations that checks are built from.
local native = require "gpu.native"

local tensors = {}

local UNSIGNED_OF_SIZE = {[1] = "u8", [2] = "u16", [4] = "u32", [8] = "u64"}

--- A copy in `dtype` that never shares storage with `t`, so that the caller may free it.
---@param t gpu.Tensor
---@param dtype string
---@return gpu.Tensor
function tensors.copy_as(t, dtype)
  return t.dtype == dtype and t:clone() or t:to(dtype)
end

--- The bytes of `t` as unsigned integers, under which NaN equals itself and 0 differs from -0.
---@param t gpu.Tensor
---@return gpu.Tensor
function tensors.bits(t)
  return t:bitcast(UNSIGNED_OF_SIZE[native.dtype_info(t.dtype).size])
end

--- The number of true elements.
---@param mask gpu.Tensor
---@return integer
function tensors.count(mask)
  return math.floor(mask:sum():item())
end

--- The opposite of a bool tensor.
---@param mask gpu.Tensor
---@return gpu.Tensor
function tensors.invert(mask)
  return mask:ne(native.ones({}, {dtype = "bool", device = mask.device}))
end

--- `t`, with zeros wherever `mask` is false.
---@param t gpu.Tensor
---@param mask gpu.Tensor
---@return gpu.Tensor
function tensors.keep(t, mask)
  return native.where(mask, t, native.zeros({}, {dtype = t.dtype, device = t.device}))
end

--- Where two tensors of one shape and dtype differ in any bit.
---@param a gpu.Tensor
---@param b gpu.Tensor
---@return gpu.Tensor mask
function tensors.changes(a, b)
  return tensors.bits(a):ne(tensors.bits(b))
end

--- Where `t` holds the poison that fills outputs before a check.
---@param t gpu.Tensor
---@return gpu.Tensor mask
function tensors.poisoned(t)
  local poison <close> = native.empty({}, {dtype = t.dtype, device = t.device})
  native.poison(poison)
  return tensors.bits(t):eq(tensors.bits(poison))
end

return tensors
