--- The rules of reductions. A sum may be one serial chain, a tree, or anything between.
local blind = require "gpu.reference.blind"
local measured_drift = require "gpu.reference.drift"
local native = require "gpu.native"
local tensors = require "gpu.check.tensors"
local variance = require "gpu.reference.variance"

local where = native.where

local TINY = native.dtype_info("f64").tiny
local LONGEST_UNMEASURED = 256 -- so short a sum is allowed the drift of equal terms, whatever its data
local SPARSE_CHAIN = 4096 -- zeros cost a plain sum nothing, but Welford's method rounds at each of them
local WIDEST_EXPONENT = 480 -- of a norm that is found without scaling

---@class gpu.reference.Along The elements that a reduction takes together.
---@field dim? integer|integer[] as it was given; nil for all
---@field shape integer[] that of `x`, with 1 for each dimension that is not reduced
---@field length integer
---@field reduce fun(t: gpu.Tensor, name: string, keepdim?: boolean): gpu.Tensor keeps dimensions by default

--- For arguments that the op has accepted, with the options in their own place.
---@return gpu.reference.Along
local function along_of(x, dim, opts)
  dim = dim or opts.dim
  local shape, length, reduced = x.shape, 1, {}
  for _, d in ipairs(type(dim) == "table" and dim or {dim}) do
    reduced[d < 0 and d + #shape + 1 or d] = true
  end
  for d, size in ipairs(shape) do
    shape[d] = (not dim or reduced[d]) and size or 1
    length = length * shape[d]
  end
  local function reduce(t, name, keepdim)
    return t[name](t, {dim = dim, keepdim = keepdim ~= false, impl = tensors.own(t).impl})
  end
  return {dim = dim, shape = shape, length = length, reduce = reduce}
end

--- The variance that the additions themselves add.
local function additions(arithmetic, along, x, total, norm)
  local u, count, chain = arithmetic.u, along.length, math.min(along.length, arithmetic.chain)
  local in_chain, assumed = chain, count <= LONGEST_UNMEASURED and chain or 0
  if arithmetic.sparse then
    local counts = native.scoped(function() return along.reduce(where(x:eq(0), x, 1), "sum") end)
    assumed = math.min(chain, SPARSE_CHAIN)
    in_chain = counts:clamp(assumed, chain)
  end
  local random = (total * total * (1 / 3) + norm * norm * 0.5) * (in_chain * (u * u / 3))
  local drift = total * (assumed * u * variance.DRIFT)
  if count <= LONGEST_UNMEASURED then
    return random + drift * drift
  end
  local measured = native.scoped(measured_drift, along, x, (total:abs() + norm) * (2 * u) + TINY)
  return random + drift * drift + measured * (chain / count / 2) ^ 2
end

local function carried_into_sum(arithmetic, along, v)
  return variance.of_errors(arithmetic, along.reduce(v, "sum"), along.reduce(v:sqrt(), "sum"))
end

local function sum(arithmetic, value, a, along)
  local carried = a.variance and native.scoped(carried_into_sum, arithmetic, along, a.variance)
  if arithmetic.integer or along.length <= 1 then
    return carried
  end
  local norm = along.reduce(a.value, "norm2")
  local total = value:view(norm.shape)
  local v = variance.sum(additions(arithmetic, along, a.value, total, norm), carried,
    norm:minimum(arithmetic.flush))
  local facts = {}
  function facts.peak()
    return total:abs() + norm * variance.PEAK_NORMS
  end
  if along.length > blind.FEWEST then
    local allowed = v:sqrt() * variance.WORST + total:abs() * native.dtype_info(arithmetic.dtype).epsilon
    facts.blind = blind.terms(allowed, total, norm, along.length)
  end
  return v, facts
end

local function product(arithmetic, value, a, along)
  local own = variance.rounding(arithmetic, value, along.length / 2)
  if not a.variance then
    return own
  end
  local sizes = (a.value * a.value + a.variance):sqrt() -- so that a factor of 0 still passes its error on
  local scale = along.reduce(sizes, "prod")
  local relative = carried_into_sum(arithmetic, along, a.variance / (sizes * sizes + TINY))
  return (scale * scale * relative):view(value.shape) + own
end

--- Where an element may be the highest, or with `sign` -1 the lowest, in a kernel's values.
local function may_win(arithmetic, along, a, sign)
  local x, reach = a.value * sign, variance.reach(arithmetic, a)
  return (x + reach):lt(along.reduce(x - reach, "max")):eq(false)
end

local function extreme(sign)
  return function(arithmetic, _, a, along)
    return a.variance and along.reduce(where(may_win(arithmetic, along, a, sign), a.variance, 0), "max")
  end
end

--- Any index is allowed that is no farther from the answer than the farthest that may win.
local function index_of_extreme(sign)
  return function(arithmetic, value, a, along)
    local indices = native.arange(1, along.length, {dtype = "f64", device = a.value.device}):view(along.shape)
    local distances = (indices - value:view(along.reduce(a.value, "max").shape)):abs()
    return variance.of_gap(along.reduce(where(may_win(arithmetic, along, a, sign), distances, 0), "max"))
  end
end

--- The arguments of a reduction, with gpulua's own code for whatever `impl` was.
local function own_arguments(x, dim, opts, ...)
  if not native.is_tensor(x) then
    return x, dim, opts, ...
  end
  if type(dim) == "table" and rawlen(dim) == 0 and opts == nil then
    dim, opts = nil, dim
  end
  if opts ~= nil and type(opts) ~= "table" then
    return x, dim, opts, ...
  end
  local own = tensors.own(x)
  for name, option in next, opts or {} do
    own[name] = own[name] or option
  end
  return x, dim, own, ...
end

--- A rule whose `estimate(arithmetic, value, operand, along)` may keep the reduced dimensions.
local function primitive(estimate, rule)
  rule.arguments = own_arguments
  function rule.variance(arithmetic, value, a, dim, opts)
    local v, facts = estimate(arithmetic, value, a, along_of(a.value, dim and dim.value, opts.value))
    return v and v:view(value.shape), facts
  end
  return rule
end

--- A rule that is `code(x, along, options)` in traced ops. Exact integers, and nothing, reduce as they are.
local function composite(code, yields_float)
  local function traced(x, dim, opts)
    if x:numel() == 0 or not (variance.is_float(x.dtype) or yields_float or native.shadow(x)) then
      return nil
    end
    local along, length = {dim = dim or opts.dim, keepdim = opts.keepdim}, along_of(x, dim, opts).length
    return code(yields_float and x.dtype ~= "f64" and x:to("f64") or x, along, length, opts)
  end
  return {arguments = own_arguments, composite = traced}
end

--- A power of two for each norm that brings it near 1, or nil if all their squares fit an f64 as they are.
local function scales_for(x, along)
  local norms = x:norm2 {dim = along.dim, keepdim = true}
  local exponents = where(norms:gt(0) & norms:isfinite(), norms:log2():floor(), 0)
  return tensors.largest(exponents) > WIDEST_EXPONENT and exponents:exp2() or nil
end

local function norm2(x, along)
  local scales = native.trace(false, scales_for, x, along)
  local scaled = scales and x / scales or x
  local norms = (scaled * scaled):sum(along):sqrt()
  return scales and norms * scales:view(norms.shape) or norms
end

---@type table<string, gpu.reference.Rule>
return {
  sum = primitive(sum, {keeps = "whole"}),
  prod = primitive(product, {}),
  max = primitive(extreme(1), {keeps = "whole"}),
  min = primitive(extreme(-1), {keeps = "whole"}),
  argmax = primitive(index_of_extreme(1), {has_ties = true}),
  argmin = primitive(index_of_extreme(-1), {has_ties = true}),
  amax = composite(function(x, along) return x:abs():max(along) end),
  norm1 = composite(function(x, along) return x:abs():sum(along) end),
  norm2 = composite(norm2, true),
  mean = composite(function(x, along, length) return x:sum(along) / length end, true),
  var = composite(function(x, along, length, opts)
    local deviations = x - x:mean {dim = along.dim, keepdim = true}
    return (deviations * deviations):sum(along) / math.max(length - (opts.correction or 1), 0)
  end, true),
}
