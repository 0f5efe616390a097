--- The rules of elementwise operators and choices. Those of functions such as exp are in functions.lua.
local add = require "gpu.reference.rules.add"
local native = require "gpu.native"
local variance = require "gpu.reference.variance"

local abs, rounding, sigma, sum = variance.abs, variance.rounding, variance.sigma, variance.sum
local least_size = variance.least_size
local as_tensor, methods, where = variance.as_tensor, native.tensor_metatable.__methods, native.where

local TINY = native.dtype_info("f64").tiny
local CURVE = variance.CURVE

local function is_power_of_two(operand)
  local c = operand.value
  return type(c) == "number" and (c == 0 or abs(c) == 2 ^ (math.log(abs(c), 2) // 1))
end

local function squared(x)
  return x * x
end

local function unchanged(_, _, a)
  return a.variance
end

local function multiply(arithmetic, value, a, b)
  local va, vb = a.variance, b.variance
  if arithmetic.integer then
    return squared(sigma(a) * (abs(b.value) + variance.reach(arithmetic, b)) + sigma(b) * abs(a.value))
  end
  local carried = sum(va and va * sum(squared(b.value), vb), vb and vb * squared(a.value))
  if carried and rawequal(a.value, b.value) then
    carried = carried * 2
  end
  return sum(carried, not (is_power_of_two(a) or is_power_of_two(b)) and rounding(arithmetic, value, 1))
end

local function divide(arithmetic, value, a, b)
  local carried = sum(a.variance, b.variance and b.variance * squared(value))
  return sum(carried and carried / squared(least_size(b)),
    not is_power_of_two(b) and rounding(arithmetic, value, 2))
end

--- By how many steps floor(a / b) may be off, or nil.
local function steps(arithmetic, a, b)
  local quotient = a.value / b.value
  local spread = divide(arithmetic, quotient, a, b)
  local reach = spread and variance.reach(arithmetic, {variance = spread})
  return reach and (quotient + reach) // 1 - (quotient - reach) // 1
end

local function floor_divide(arithmetic, _, a, b)
  local gap = steps(arithmetic, a, b)
  return gap and variance.of_gap(gap), {steps = true}
end

local function modulo(arithmetic, value, a, b)
  local gap, taken = steps(arithmetic, a, b), a.value - value
  return sum(a.variance, b.variance and b.variance * squared(taken / b.value),
    gap and variance.of_gap(gap:minimum(1) * b.value), gap and rounding(arithmetic, taken, 1))
end

--- Fast powers are exp2(b * log2(a)).
local function power(arithmetic, value, a, b)
  local size = value:abs()
  local logarithm = (size + TINY):log():abs()
  local own = rounding(arithmetic, value, (logarithm + abs(b.value) + 1) * 4)
  local by_base, by_exponent
  if a.variance then
    local above = ((abs(a.value) + variance.reach(arithmetic, a)) ^ b.value - size):abs() / arithmetic.reach
    by_base = squared(above:maximum((least_size(a) ^ b.value - size):abs() / CURVE))
  end
  if b.variance then
    local base = abs(a.value) + TINY
    by_exponent = b.variance * squared(value * (type(base) == "number" and math.log(base) or base:log()))
  end
  return sum(own, by_base, by_exponent)
end

--- An operand counts only where it may be the one that is chosen.
local function extreme(arithmetic, value, a, b)
  if not (a.variance or b.variance) then
    return nil
  end
  local reach = variance.reach(arithmetic, a) + variance.reach(arithmetic, b)
  local function share(operand)
    local v = operand.variance
    return v and where((value - operand.value):abs():gt(reach), 0, as_tensor(v, value)) or 0
  end
  return methods.maximum(share(a), share(b))
end

local function compare(arithmetic, value, a, b)
  if not (a.variance or b.variance) then
    return nil
  end
  local reach = as_tensor(variance.reach(arithmetic, a) + variance.reach(arithmetic, b), value)
  local apart = (a.value - b.value):abs():gt(reach)
  return variance.of_gap(where(apart, 0, reach:ne(0):to("f64")))
end

local function choose(_, value, mask, a, b)
  if not (a.variance or b.variance or mask.variance) then
    return nil
  end
  local va, vb = as_tensor(a.variance, value), as_tensor(b.variance, value)
  local chosen = where(mask.value:ne(0), va, vb)
  if not mask.variance then
    return chosen
  end
  return where(mask.variance:eq(0), chosen, variance.of_gap(a.value - b.value) + va + vb)
end

--- A choice between two numbers would be made in f32.
local function with_a_tensor(mask, a, b, ...)
  if native.is_tensor(mask) and not (native.is_tensor(a) or native.is_tensor(b)) then
    a = native.full({}, a, {dtype = "f64", device = mask.device})
  end
  return mask, a, b, ...
end

local function exact() end

--- A function that rises in steps, such as floor, may be off wherever the operand's reach spans a step.
local function staircase(name)
  local function rule(arithmetic, _, a)
    if not a.variance or arithmetic.integer then
      return a.variance, {steps = true}
    end
    local reach = variance.reach(arithmetic, a)
    return variance.of_gap(methods[name](a.value + reach) - methods[name](a.value - reach)), {steps = true}
  end
  return {variance = rule, keeps = "whole"}
end

--- An integer that is off by one may differ in any bit.
local function scrambled(_, _, a, b)
  local v = sum(a.variance, b.variance)
  return v and where(v:eq(0), v, math.huge)
end

--- On bools, an operator is `logical(a, b)`.
local function bitwise(logical)
  local function composite(a, b)
    return (native.is_tensor(a) and a or b).dtype == "bool" and logical(a, b) or nil
  end
  return {variance = scrambled, composite = composite}
end

---@type table<string, gpu.reference.Rule>
return {
  unm = {variance = unchanged, keeps = "whole"},
  abs = {variance = unchanged, keeps = "whole"},
  add = {variance = add, keeps = "whole"},
  sub = {variance = add, keeps = "whole"},
  mul = {variance = multiply, keeps = "whole"},
  div = {variance = divide},
  idiv = {variance = floor_divide, keeps = "counts"},
  mod = {variance = modulo, keeps = "counts"},
  pow = {
    variance = power,
    composite = function(x, exponent)
      return exponent == 2 and x * x or nil
    end,
  },
  minimum = {variance = extreme, keeps = "whole"},
  maximum = {variance = extreme, keeps = "whole"},
  where = {variance = choose, keeps = "whole", arguments = with_a_tensor},
  relu = {composite = function(x) return x:maximum(0) end},
  floor = staircase("floor"),
  ceil = staircase("ceil"),
  round = staircase("round"),
  sign = staircase("sign"),
  band = bitwise(methods.minimum),
  bor = bitwise(methods.maximum),
  bxor = bitwise(methods.ne),
  bnot = {variance = unchanged},
  shl = {variance = scrambled},
  shr = {variance = scrambled},
  isnan = {variance = exact},
  isfinite = {variance = exact},
  eq = {variance = compare},
  ne = {variance = compare},
  lt = {variance = compare},
  le = {variance = compare},
  gt = {variance = compare},
  ge = {variance = compare},
  clamp = {
    composite = function(x, lo, hi)
      local raised = lo == nil and x or methods.maximum(x, lo)
      return hi == nil and raised or methods.minimum(raised, hi)
    end,
  },
}
