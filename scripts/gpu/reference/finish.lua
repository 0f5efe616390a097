--- Turns a traced result and its variance into an expectation.
local blind = require "gpu.reference.blind"
local expectation = require "gpu.check.expectation"
local native = require "gpu.native"
local tensors = require "gpu.check.tensors"
local variance = require "gpu.reference.variance"

local where = native.where

local WORST_ROUNDINGS, NORM_ROUNDINGS = 4, 1.2 -- of the result, to its dtype
local NEARLY_EXACT = 0.25 -- of integers: enough for a transform such as Winograd's, and still under one term
local UNTRACED_TOLERANCE = {f32 = 1e-5, f64 = 1e-12} -- a check's defaults, by the accumulator
local LARGEST_MEAN = 100
local KEEPS_DTYPE = {i64 = true, u64 = true}

--- The variance's root, with infinity for NaN.
local function sigmas(trace, t)
  local v = trace:variance_of(t)
  return v and where(v:isfinite(), v, math.huge):sqrt()
end

--- The bound on each element of a float result, and on the errors' 2-norm; and the condition.
local function float_bounds(trace, value, sigma, dtype)
  local info, accumulator = native.dtype_info(dtype), native.dtype_info(trace.accumulator)
  local size = tensors.finite_part(value):abs()
  local underflow = 2 * info.epsilon * info.tiny + accumulator.tiny
  local stored = size * (WORST_ROUNDINGS * info.epsilon) + underflow
  local allowed = sigma and sigma * variance.WORST + stored or stored
  local unrounded = value:to(dtype):to("f64"):eq(value)
  local bound = where(unrounded, sigma and where(sigma:eq(0), 0, allowed) or 0, allowed)
  local spread, norm = sigma and tensors.norm(sigma) or 0, tensors.norm(size)
  -- Any one element may use all of its own bound, which matters when there are few.
  local norm_bound = variance.NORM * spread + NORM_ROUNDINGS * info.epsilon * norm + tensors.largest(bound)
    + underflow * math.sqrt(value:numel())
  return bound, norm_bound, spread > 0 and spread / (accumulator.epsilon * norm) or 0
end

--- The bound on integers that a kernel's arithmetic gives exactly. Only the result may be too narrow for
--- them, and a 16-bit sum may be rounded before its last addend too.
local function whole_bound(value, usual, dtype, exact)
  local info, size = native.dtype_info(dtype), value:abs()
  local rounded = size:gt((info.size <= 2 and 0.5 or 1) / info.epsilon)
  return where(rounded, size * (2 * info.epsilon), exact and 0 or NEARLY_EXACT):minimum(usual)
end

local function untraced_bound(trace, value)
  local size = tensors.finite_part(value):abs()
  return (size + math.min(tensors.reduce(size, "mean"), LARGEST_MEAN)) * UNTRACED_TOLERANCE[trace.accumulator]
end

--- The bound on a result that is, or is stored as, integers.
local function integer_bound(t, sigma)
  if not sigma then
    return native.zeros(t.shape, {dtype = "f64", device = t.device})
  end
  -- Rounds up to a whole step, but not from what the f64 arithmetic of variances leaves over.
  return variance.is_float(t.dtype) and sigma * variance.WORST or -((1e-6 - sigma * variance.STEP) // 1)
end

local function bounds(trace, t, value, dtype, lost)
  local sigma, model = sigmas(trace, t), trace.model
  if t:numel() == 0 or not variance.is_float(dtype) then
    return integer_bound(t, sigma), nil, 0
  end
  local bound, norm_bound, condition = float_bounds(trace, value, sigma, dtype)
  local rounded_to, leeway = trace:rounding_of(t)
  if rounded_to == dtype and not lost and (model.slack or 1) <= 1 then
    bound = bound:minimum(leeway) -- a rounding is usually allowed several steps, which in fp8 is too much
  elseif lost then
    local own = value:abs() * (WORST_ROUNDINGS * native.dtype_info(dtype).epsilon)
    bound, norm_bound = bound:maximum(untraced_bound(trace, value) + tensors.finite_part(own)), math.huge
  end
  local slack = model.slack or 1
  bound, norm_bound = slack == 1 and bound or bound * slack, norm_bound * slack
  local is_sharp = not lost and model.exact ~= false and trace:is_whole(t)
  if is_sharp then
    bound = whole_bound(value, bound, dtype, model.exact)
  end
  return bound, norm_bound < math.huge and norm_bound or nil, condition, is_sharp
end

--- The expectation of a kernel's output in `dtype`, where the reference gave `t`.
---@param trace gpu.reference.Trace
---@param t gpu.Tensor in f64, unless it holds integers
---@param dtype string
---@return gpu.reference.Expectation
return function(trace, t, dtype)
  local value = t:to(KEEPS_DTYPE[t.dtype] and not variance.is_float(dtype) and t.dtype or "f64")
  local bound, norm_bound, condition, is_sharp =
    native.scoped(bounds, trace, t, value, dtype, trace:has_lost_errors(t))
  local want = expectation.new {value = value, bound = bound, norm_bound = norm_bound}
  ---@cast want gpu.reference.Expectation
  want.condition, want.blind = condition, not is_sharp and blind.sentence(trace:blindness(t)) or nil
  return want
end
