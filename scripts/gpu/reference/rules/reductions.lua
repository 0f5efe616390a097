--- The rules of reductions. A sum may be one serial chain, a tree, or anything between.
local blind = require "gpu.reference.blind"
local measured_drift = require "gpu.reference.drift"
local native = require "gpu.native"
local tensors = require "gpu.check.tensors"
local variance = require "gpu.reference.variance"

local where = native.where

local TINY = native.dtype_info("f64").tiny
local LONGEST_UNMEASURED = 256 -- so short a sum is allowed the drift of equal terms, whatever its data

--- Reads a reduction's arguments: its dimension, counted from 1, and its options.
local function read(x, dim, opts)
  if type(dim) == "table" then
    dim, opts = nil, dim
  end
  opts = opts or {}
  dim = dim or opts.dim
  return dim and math.tointeger(dim < 0 and dim + #x.shape + 1 or dim), opts
end

---@class gpu.reference.Along The elements that a reduction takes together.
---@field dim? integer nil for all
---@field length integer
---@field reduce fun(t: gpu.Tensor, name: string, keepdim?: boolean): gpu.Tensor keeps dimensions by default

---@return gpu.reference.Along
local function along_of(x, ...)
  local dim = read(x, ...)
  local function reduce(t, name, keepdim)
    return t[name](t, {dim = dim, keepdim = keepdim ~= false, impl = tensors.own(t).impl})
  end
  return {dim = dim, length = dim and x.shape[dim] or x:numel(), reduce = reduce}
end

--- The variance that the additions themselves add.
local function additions(arithmetic, along, x, total, norm)
  local u, count, chain = arithmetic.u, along.length, math.min(along.length, arithmetic.chain)
  local in_chain = chain
  if arithmetic.sparse then
    local counts = native.scoped(function() return along.reduce(x:ne(0):to("f64"), "sum") end)
    in_chain = counts:minimum(chain)
  end
  local random = (total * total * (1 / 3) + norm * norm * 0.5) * (in_chain * (u * u / 3))
  if count <= LONGEST_UNMEASURED then
    local drift = total * (in_chain * (u * variance.DRIFT))
    return random + drift * drift
  end
  local drift = native.scoped(measured_drift, along, x, (total:abs() + norm) * (2 * u) + TINY)
  return random + drift * (chain / count / 2) ^ 2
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
local function argmax(arithmetic, value, a, along)
  local x, shape = a.value, a.value.shape
  for d = 1, along.dim and #shape or 0 do
    shape[d] = d == along.dim and shape[d] or 1
  end
  local indices = native.arange(1, along.length, {dtype = "f64", device = x.device}):view(shape)
  local distances = (indices - value:view(along.reduce(x, "max").shape)):abs()
  return variance.of_gap(along.reduce(where(may_win(arithmetic, along, a, 1), distances, 0), "max"))
end

--- The arguments of a reduction, with gpulua's own code for whatever `impl` was.
local function own_arguments(x, dim, opts, ...)
  if not native.is_tensor(x) then
    return x, dim, opts, ...
  end
  if type(dim) == "table" and opts == nil then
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
    local along = {dim = read(x, dim, opts), keepdim = opts.keepdim}
    local length = along.dim and x.shape[along.dim] or x:numel()
    return code(yields_float and x.dtype ~= "f64" and x:to("f64") or x, along, length, opts)
  end
  return {arguments = own_arguments, composite = traced}
end

---@type table<string, gpu.reference.Rule>
return {
  sum = primitive(sum, {keeps = "whole"}),
  prod = primitive(product, {}),
  max = primitive(extreme(1), {keeps = "whole"}),
  min = primitive(extreme(-1), {keeps = "whole"}),
  argmax = primitive(argmax, {has_ties = true}),
  amax = composite(function(x, along) return x:abs():max(along) end),
  norm1 = composite(function(x, along) return x:abs():sum(along) end),
  norm2 = composite(function(x, along) return (x * x):sum(along):sqrt() end, true),
  mean = composite(function(x, along, length) return x:sum(along) / length end, true),
  var = composite(function(x, along, length, opts)
    local deviations = x - x:mean {dim = along.dim, keepdim = true}
    return (deviations * deviations):sum(along) / math.max(length - (opts.correction or 1), 0)
  end, true),
}
