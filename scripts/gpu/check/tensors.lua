--- Small tensor operations that checks are built from.
local native = require "gpu.native"

local tensors = {}

local UNSIGNED_OF_SIZE = {[1] = "u8", [2] = "u16", [4] = "u32", [8] = "u64"}
local BITWISE = {bitwise = true}

--- Options that keep a reduction of `t` on gpulua's own code, whatever `gpu.use` has chosen.
---@param t gpu.Tensor
---@return gpu.ReduceOptions
function tensors.own(t)
  return {impl = t.device:find("^cuda") and "tuned" or "reference"}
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

--- What one pass tells of a tensor's elements. Every dtype shares its one kernel.
---@class gpu.Survey
---@field least number of the finite ones, as are the next two; 0 if there are none
---@field greatest number
---@field norm number their 2-norm, even if their squares overflow or underflow
---@field nans integer
---@field is_finite boolean whether all are

---@param t gpu.Tensor
---@return gpu.Survey
function tensors.survey(t)
  local found = native.tally(t, t)
  return {least = found.least, greatest = found.greatest, norm = found.answer_norm, nans = found.nan_answers,
    is_finite = found.finite_answers == t:numel()}
end

--- The 2-norm of a tensor; infinite if it holds a NaN.
---@param t gpu.Tensor
---@return number
function tensors.norm(t)
  local survey = tensors.survey(t)
  return survey.is_finite and survey.norm or math.huge
end

--- The highest magnitude in a tensor; infinite if it holds a NaN.
---@param t gpu.Tensor
---@return number
function tensors.largest(t)
  local survey = tensors.survey(t)
  return survey.is_finite and math.max(survey.greatest, -survey.least) or math.huge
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
