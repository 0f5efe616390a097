--- Decides whether a result meets an expectation. A correct, finite result costs a few passes over the data
--- on its own device; masks for NaN, Inf and wrong elements are made only when those passes find something.
local causes = require "gpu.check.causes"
local diagnose = require "gpu.check.diagnose"
local map = require "gpu.check.map"
local native = require "gpu.native"
local tensors = require "gpu.check.tensors"

local compare = {}

local OVERFLOW_MARGIN = 0.01 -- however loose the bound, an answer must be this near to overflowing for Inf

--- |got - value| in f64.
local function distances(got, value)
  if got.dtype == value.dtype and got.dtype ~= "f64" then -- 64-bit integers: subtract before rounding
    local high <close> = got:maximum(value)
    local low <close> = got:minimum(value)
    local gap <close> = high - low
    return tensors.bits(gap):to("f64")
  end
  local wide_got <close> = got.dtype ~= "f64" and got:to("f64") or nil
  local wide_value <close> = value.dtype ~= "f64" and value:to("f64") or nil
  local difference <close> = (wide_got or got) - (wide_value or value)
  return difference:abs()
end

--- Whether every size is within its bound. A NaN on either side makes it false.
local function all_within(sizes, bound)
  local excess <close> = sizes - bound
  return tensors.reduce(excess, "max") <= 0
end

--- Where a NaN or an Inf is the right result: the answer has the same one, or overflows the result's dtype.
local function right_specials(got, answer, bound)
  local wide = got:to("f64")
  local right = wide:isnan() * answer:isnan() + wide:eq(answer)
  if native.dtype_info(got.dtype).kind == "float" then
    local margin = bound:minimum(answer:abs() * OVERFLOW_MARGIN)
    local overflows = got:eq((answer + margin):to(got.dtype)) + got:eq((answer - margin):to(got.dtype))
    right = right + overflows * answer:isfinite()
  end
  return right * wide:isfinite():eq(false)
end

--- Whether all zeros would meet both bounds.
local function zeros_pass(answer, bound, answer_norm, norm_bound)
  if answer_norm > norm_bound then
    return false
  end
  local sizes <close> = answer:abs()
  return all_within(sizes, bound)
end

--- Compares a non-empty result with an answer of its shape, on its device.
---@param got gpu.Tensor
---@param value gpu.Tensor
---@param bound gpu.Tensor
---@param norm_bound number
---@return gpu.CheckReport fields
function compare.elements(got, value, bound, norm_bound)
  local wide_value <close> = value.dtype ~= "f64" and value:to("f64") or nil
  local answer = wide_value or value
  local errors <close> = distances(got, value)
  local found = {count = 0, total = got:numel()}
  local error_norm, answer_norm
  if all_within(errors, bound) then
    error_norm, answer_norm = tensors.norm(errors), tensors.norm(answer)
  else
    local right = right_specials(got, answer, bound)
    local wrong = (errors:le(bound) * errors:isfinite() + right):eq(false)
    found.count = tensors.count(wrong)
    if found.count > 0 then
      found.worst = diagnose.worst(got, value, bound, errors, wrong)
      found.where, found.map = diagnose.where(wrong), map.draw(wrong)
      found.causes, found.kind = causes.find(got, answer, bound, wrong)
    end
    error_norm = tensors.norm(native.where(right, 0, errors))
    answer_norm = tensors.norm(tensors.finite_part(answer))
    found.answer_is_nan = found.total > 1 and tensors.count(answer:isnan()) == found.total
  end
  found.error = error_norm == 0 and 0.0 or error_norm / answer_norm
  found.error_limit = norm_bound / answer_norm < math.huge and norm_bound / answer_norm or nil
  found.ok = found.count == 0 and error_norm <= norm_bound
  found.kind = not found.ok and (found.kind or found.count == 0 and "precision" or "wrong") or nil
  found.zeros_pass = zeros_pass(answer, bound, answer_norm, norm_bound)
  found.answer_is_zero = found.zeros_pass and tensors.reduce(answer, "amax") == 0
  return found
end

return compare
