--- The rules of the smooth functions of one operand. Their allowances cover CUDA's fast intrinsics.
local variance = require "gpu.reference.variance"

local least_size, rounding, sigma, sum = variance.least_size, variance.rounding, variance.sigma, variance.sum

local TINY = require("gpu.native").dtype_info("f64").tiny
local CURVE, LN2 = variance.CURVE, math.log(2)
local TANH_ABSOLUTE, TANH_RELATIVE = 1e-5, 2 ^ -11 -- the errors of tanh.approx
local TWO_ULPS = 4 -- roundings: the error of CUDA's accurate functions, and of ex2.approx and rsqrt.approx

local function squared(x)
  return x * x
end

--- A rule made of `own(arithmetic, value, x)`, the variance that the function adds, and `slope(operand)`, the
--- steepest that it is likely to be near the operand.
local function smooth(own, slope)
  local function rule(arithmetic, value, a)
    return sum(own(arithmetic, value, a.value), a.variance and a.variance * squared(slope(a)))
  end
  return {variance = rule}
end

local function highest(a)
  return a.value + sigma(a) * CURVE
end

local function accurate(arithmetic, value)
  return rounding(arithmetic, value, TWO_ULPS)
end

--- __expf rounds x * log2(e), so its relative error grows with |x|.
local function exp_roundings(x)
  return x:abs():minimum(1000) * 2 + TWO_ULPS
end

local function fast_exp(arithmetic, value, x)
  return rounding(arithmetic, value, exp_roundings(x))
end

local function exp_slope(a)
  return highest(a):exp()
end

--- Near 1, the error of __logf and __log2f is absolute.
local function fast_log(arithmetic, value)
  return variance.within((value:abs() + 1) * (TWO_ULPS * arithmetic.u))
end

--- The error of __sinf and __cosf is absolute: under 2^-21 up to pi, and then they round x / 2 pi.
local function fast_wave(arithmetic, _, x)
  return variance.within((x:abs() * 2 + 8) * arithmetic.u)
end

local function wave_slope(derivative)
  return function(a)
    return (a.value[derivative](a.value):abs() + sigma(a) * CURVE):minimum(1)
  end
end

local function fast_tanh(arithmetic, value)
  local fast = arithmetic.accumulator == "f32" and (value:abs() * TANH_RELATIVE):minimum(TANH_ABSOLUTE) or 0
  return variance.within(fast + TWO_ULPS * arithmetic.u)
end

--- 1 / (1 + __expf(-x)), with a fast division.
local function fast_sigmoid(arithmetic, value, x)
  return rounding(arithmetic, value, (1 - value) * exp_roundings(x) + TWO_ULPS)
end

local function sigmoid_slope(a)
  local lower = 1 / (1 + least_size(a):exp())
  return lower * (1 - lower)
end

local function log1p_slope(a)
  return 1 / least_size {value = a.value + 1, variance = a.variance}
end

--- At 0 the slope is infinite, but the error is only the root of the operand's.
local function sqrt(arithmetic, value, a)
  return sum(rounding(arithmetic, value, 2), a.variance and a.variance / (a.value * 4 + sigma(a) + TINY))
end

local function as_real(x)
  return x.dtype == "f64" and x or x:to("f64")
end

local function silu(x)
  return as_real(x) * x:sigmoid()
end

--- As kernels write it, with the cancellation below zero that this brings.
local function gelu(given, opts)
  local x = as_real(given)
  if opts and opts.approximate == "tanh" then
    return x * 0.5 * (((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)):tanh() + 1)
  end
  return x * 0.5 * ((x * math.sqrt(0.5)):erf() + 1)
end

---@type table<string, gpu.reference.Rule>
return {
  exp = smooth(fast_exp, exp_slope),
  exp2 = smooth(fast_exp, function(a) return highest(a):exp2() * LN2 end),
  expm1 = smooth(accurate, exp_slope),
  log = smooth(fast_log, function(a) return 1 / least_size(a) end),
  log2 = smooth(fast_log, function(a) return 1 / LN2 / least_size(a) end),
  log1p = smooth(accurate, log1p_slope),
  sqrt = {variance = sqrt},
  rsqrt = smooth(accurate, function(a) return least_size(a) ^ -1.5 / 2 end),
  sin = smooth(fast_wave, wave_slope("cos")),
  cos = smooth(fast_wave, wave_slope("sin")),
  tanh = smooth(fast_tanh, function(a) return 1 - squared(least_size(a):tanh()) end),
  erf = smooth(accurate, function(a) return 2 / math.sqrt(math.pi) / squared(least_size(a)):exp() end),
  sigmoid = smooth(fast_sigmoid, sigmoid_slope),
  silu = {composite = silu},
  gelu = {composite = gelu},
}
