--- Small tensor operations that checks are built from.
local native = require "gpu.native"

local tensors = {}

local UNSIGNED_OF_SIZE = {[1] = "u8", [2] = "u16", [4] = "u32", [8] = "u64"}
local BITWISE = {bitwise = true}

--- Options that keep a reduction of `t` on gpulua's own code, whatever `gpu.use` has chosen.
---@param t gpu.Tensor
---@return gpu.ReduceOptions
function tensors.own(t)
  return {impl = t.device == "cpu" and "reference" or "tuned"}
end

--- The sums along one dimension.
---@param t gpu.Tensor
---@param dim integer
---@return gpu.Tensor
function tensors.sum(t, dim)
  return t:sum(dim, tensors.own(t))
end

--- A reduction of all of `t`, as a number.
---@param t gpu.Tensor
---@param reduction "sum"|"mean"|"min"|"max"|"amax"|"norm2"|"argmax"
---@return number
function tensors.reduce(t, reduction)
  return t[reduction](t, tensors.own(t)):item()
end

-- Times or over this, the squares of elements whose 2-norm left f64's range are well inside it.
tensors.RESCALE = 2.0 ^ 600
-- Below this 2-norm, squares that count may have underflowed.
tensors.LEAST_NORM = 2.0 ^ -450

--- The 2-norm of an f64 tensor, even one whose squares overflow or underflow.
---@param t gpu.Tensor
---@return number
function tensors.norm(t)
  local norm = tensors.reduce(t, "norm2")
  local scale = norm == math.huge and 1 / tensors.RESCALE or norm < tensors.LEAST_NORM and tensors.RESCALE
  if not scale then
    return norm
  end
  local scaled <close> = t * scale
  return tensors.reduce(scaled, "norm2") / scale
end

--- The bytes of `t` as unsigned integers, under which NaN equals itself and 0 differs from -0.
---@param t gpu.Tensor
---@return gpu.Tensor
function tensors.bits(t)
  return t:bitcast(UNSIGNED_OF_SIZE[native.dtype_info(t.dtype).size])
end

--- The size of a tensor's elements together.
---@param t gpu.Tensor
---@return integer
function tensors.bytes(t)
  return t:numel() * native.dtype_info(t.dtype).size
end

--- Whether a value is a tensor of floats.
---@param value any
---@return boolean
function tensors.is_float(value)
  return native.is_tensor(value) and native.dtype_info(value.dtype).kind == "float"
end

--- The number of true elements.
---@param mask gpu.Tensor
---@return integer
function tensors.count(mask)
  return tensors.reduce(mask, "sum") --[[@as integer]]
end

--- `t`, with zeros for its NaNs and Infs.
---@param t gpu.Tensor
---@return gpu.Tensor
function tensors.finite_part(t)
  local finite <close> = t:isfinite()
  return native.where(finite, t, 0)
end

--- Where two tensors of one shape and dtype differ in any bit.
---@param a gpu.Tensor
---@param b gpu.Tensor
---@return gpu.Tensor mask
function tensors.changes(a, b)
  return tensors.bits(a):ne(tensors.bits(b))
end

--- How many elements of two tensors of one shape and dtype differ in any bit. It makes no temporary.
---@param a gpu.Tensor
---@param b gpu.Tensor
---@return integer
function tensors.count_changes(a, b)
  return native.tally(a, b, BITWISE).wrong
end

--- How many elements of `t` hold poison. It makes no temporary.
---@param t gpu.Tensor
---@return integer
function tensors.count_poisoned(t)
  return t:numel() - native.tally(t, nil, BITWISE).wrong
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
