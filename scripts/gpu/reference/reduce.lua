--- The references of the reductions. Each takes the arguments of its method.
local blind = require "gpu.reference.blind"
local bound = require "gpu.reference.bound"
local expectation = require "gpu.check.expectation"
local named = require "gpu.reference.named"
local native = require "gpu.native"
local options = require "gpu.options"
local tables = require "gpu.tables"
local tensors = require "gpu.check.tensors"

local reduce = {}

local LEAST_NORM = 2.0 ^ -450 -- below this 2-norm, squares that count may have underflowed
local RESCALE = 2.0 ^ 600 -- times or over this, elements whose 2-norm left f64's range are well inside it

---@class gpu.ReduceReferenceOptions: gpu.ReduceOptions
---@field order? "tree"|"blocked"|"serial" how the kernel adds; "blocked" is a tree over chains of 4096
---@field slack? number multiplies the bounds

local RULES = {
  dim = {type = "integer"},
  keepdim = {type = "boolean"},
  order = {choices = {"tree", "blocked", "serial"}, default = "blocked"},
  impl = {}, -- ignored
  slack = {type = "number", above = 0},
}

local VAR_RULES = tables.merge(RULES, {correction = {type = "number"}})

local LONGEST_CHAIN = {tree = 1, blocked = 4096, serial = math.huge}

--- Checks the arguments. Returns the options, and a function that reduces a tensor as they ask.
local function read(name, t, dim, opts)
  local caller = "reference." .. name
  options.argument(caller, "t", t, {type = "tensor"})
  if type(dim) == "table" then
    dim, opts = nil, dim
  end
  local given = options.check(caller, opts, name == "var" and VAR_RULES or RULES)
  local along = tables.merge(tensors.own(t), {dim = given.dim, keepdim = given.keepdim})
  return given, function(x, method)
    local correction = not method and given.correction or nil
    return x[method or name](x, dim, tables.merge(along, {correction = correction}))
  end
end

local function length_of(t, reduced)
  return math.max(t:numel() // math.max(reduced:numel(), 1), 1)
end

--- The most additions that a term goes through.
local function chain_of(length, order)
  local chain = math.min(length, LONGEST_CHAIN[order])
  return chain + math.ceil(math.log(length / chain, 2))
end

--- `norm2`, made right for f64 elements whose squares overflow or underflow.
local function at_any_scale(norm2)
  return function(x)
    local plain, scale = norm2(x), RESCALE
    local small = native.where(plain:lt(LEAST_NORM), norm2(x * scale) / scale, plain)
    return native.where(plain:eq(math.huge), norm2(x / scale) * scale, small)
  end
end

--- What the bound of a sum, a mean or a norm is too loose to tell, if anything.
local function blindness(name, t, evaluate, want)
  local length, wide = length_of(t, want.value), t:to("f64")
  local terms = name == "norm1" and wide:abs() or name == "norm2" and wide * wide or wide
  local allowed = want.bound * (name == "mean" and length or name == "norm2" and 2 * want.value or 1)
  return blind.sentence(blind.terms(allowed, evaluate(terms, "sum"), evaluate(terms, "norm2"), length))
end

local function summed(name, t, given, evaluate)
  local rounded <close> = evaluate(t)
  if native.dtype_info(rounded.dtype).kind ~= "float" then
    return expectation.approx(rounded)
  end
  local source <close> = rounded.dtype ~= t.dtype and t:to(rounded.dtype) or nil
  local want = bound.product_sum {
    operands = {source or t},
    evaluate = name == "norm2" and t.dtype == "f64" and at_any_scale(evaluate) or evaluate,
    terms = chain_of(length_of(t, rounded), given.order),
    dtype = rounded.dtype,
    slack = given.slack,
  }
  if length_of(t, rounded) > blind.FEWEST then
    want.blind = native.scoped(blindness, name, t, evaluate, want)
  end
  return want
end

local function exact(_, t, _, evaluate)
  local answer <close> = evaluate(t)
  return expectation.approx(answer, {atol = 0})
end

--- An answer that is off by `roundings` of the accumulator, relative to `size`, and is rounded to `dtype`.
local function rounded_answer(value, size, roundings, dtype, slack)
  local result, accumulator = native.dtype_info(dtype), native.dtype_info(dtype == "f64" and "f64" or "f32")
  local allowed = size * (roundings * accumulator.epsilon) + (value:abs() + 2 * result.tiny) * result.epsilon
  return expectation.new {value = value, bound = allowed * (slack or 1)}
end

local function multiplied(name, t, given, evaluate)
  if native.dtype_info(t.dtype).kind ~= "float" then
    return (exact(name, t, given, evaluate))
  end
  local wide <close> = t:to("f64")
  local value = evaluate(wide)
  return rounded_answer(value, value:abs(), 2 * length_of(t, value), t.dtype, given.slack)
end

local function spread(_, t, given, evaluate)
  local wide <close> = t:to("f64")
  local value = evaluate(wide)
  local size <close> = value + value:sqrt() * evaluate(wide, "mean"):abs()
  local dtype = native.dtype_info(t.dtype).kind == "float" and t.dtype or "f64"
  return rounded_answer(value, size, chain_of(length_of(t, value), given.order) + 4, dtype, given.slack)
end

--- The reference of the reduction `name`, whose answer and bound `expect` works out.
local function reference(expect, name, t, dim, opts)
  local given, evaluate = read(name, t, dim, opts)
  if native.is_tracing() then
    return (evaluate(t))
  end
  return named(expect(name, t, given, evaluate), {t}, reference, expect, name, t, dim, opts)
end

--- The exact `t:sum`, with the error that a correct sum may have on this data.
---
---     local t = gpu.rand {8, 1000}
---     gpu.assert_close(t:sum(2), gpu.reference.sum(t, 2))
---     gpu.assert_close(t:mean(), gpu.reference.mean(t, {order = "tree"}))
---@param t gpu.Tensor
---@param dim? integer|gpu.ReduceReferenceOptions
---@param opts? gpu.ReduceReferenceOptions
---@return gpu.Expectation
function reduce.sum(t, dim, opts)
  return (reference(summed, "sum", t, dim, opts))
end

--- The exact `t:mean`, with the error that a correct one may have on this data.
---@param t gpu.Tensor
---@param dim? integer|gpu.ReduceReferenceOptions
---@param opts? gpu.ReduceReferenceOptions
---@return gpu.Expectation
function reduce.mean(t, dim, opts)
  return (reference(summed, "mean", t, dim, opts))
end

--- The exact `t:norm1`, with the error that a correct one may have on this data.
---
---     local t = gpu.randn {1000}
---     gpu.assert_close(t:norm1(), gpu.reference.norm1(t))
---     gpu.assert_close(t:norm2(), gpu.reference.norm2(t))
---@param t gpu.Tensor
---@param dim? integer|gpu.ReduceReferenceOptions
---@param opts? gpu.ReduceReferenceOptions
---@return gpu.Expectation
function reduce.norm1(t, dim, opts)
  return (reference(summed, "norm1", t, dim, opts))
end

--- The exact `t:norm2`, with the error that a correct one may have on this data. It has the relative bound of
--- the sum of squares, which is twice what the root needs.
---@param t gpu.Tensor
---@param dim? integer|gpu.ReduceReferenceOptions
---@param opts? gpu.ReduceReferenceOptions
---@return gpu.Expectation
function reduce.norm2(t, dim, opts)
  return (reference(summed, "norm2", t, dim, opts))
end

--- The exact `t:prod`, with one rounding allowed for each factor.
---
---     local t = gpu.rand {4, 10}
---     gpu.assert_close(t:prod(2), gpu.reference.prod(t, 2))
---     gpu.assert_close(t:var(), gpu.reference.var(t))
---@param t gpu.Tensor
---@param dim? integer|gpu.ReduceReferenceOptions
---@param opts? gpu.ReduceReferenceOptions
---@return gpu.Expectation
function reduce.prod(t, dim, opts)
  return (reference(multiplied, "prod", t, dim, opts))
end

--- The exact `t:var`, with the error of two passes or of Welford's method. Subtracting the squared mean from
--- the mean square errs by more, when the mean is large.
---@param t gpu.Tensor
---@param dim? integer|gpu.ReduceReferenceOptions
---@param opts? gpu.ReduceReferenceOptions
---@return gpu.Expectation
function reduce.var(t, dim, opts)
  return (reference(spread, "var", t, dim, opts))
end

--- `t:min`, which must be met exactly.
---@param t gpu.Tensor
---@param dim? integer|gpu.ReduceReferenceOptions
---@param opts? gpu.ReduceReferenceOptions
---@return gpu.Expectation
function reduce.min(t, dim, opts)
  return (reference(exact, "min", t, dim, opts))
end

--- `t:max`, which must be met exactly.
---
---     local t = gpu.randn {100}
---     gpu.assert_close(t:max(), gpu.reference.max(t))
---     gpu.assert_close(t:min(), gpu.reference.min(t))
---     gpu.assert_close(t:amax(), gpu.reference.amax(t))
---     gpu.assert_close(t:argmax(), gpu.reference.argmax(t))
---@param t gpu.Tensor
---@param dim? integer|gpu.ReduceReferenceOptions
---@param opts? gpu.ReduceReferenceOptions
---@return gpu.Expectation
function reduce.max(t, dim, opts)
  return (reference(exact, "max", t, dim, opts))
end

--- `t:amax`, which must be met exactly.
---@param t gpu.Tensor
---@param dim? integer|gpu.ReduceReferenceOptions
---@param opts? gpu.ReduceReferenceOptions
---@return gpu.Expectation
function reduce.amax(t, dim, opts)
  return (reference(exact, "amax", t, dim, opts))
end

--- `t:argmax`, which must be met exactly.
---@param t gpu.Tensor
---@param dim? integer|gpu.ReduceReferenceOptions
---@param opts? gpu.ReduceReferenceOptions
---@return gpu.Expectation
function reduce.argmax(t, dim, opts)
  return (reference(exact, "argmax", t, dim, opts))
end

return reduce
