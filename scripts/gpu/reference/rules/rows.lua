--- The rules of the ops along rows. Softmax and the norms are traced as their formulas, whose sums allow for
--- any order of adding. A scan has a rule of its own.
local blind = require "gpu.reference.blind"
local measured_drift = require "gpu.reference.drift"
local native = require "gpu.native"
local tensors = require "gpu.check.tensors"
local variance = require "gpu.reference.variance"

local where = native.where

local TINY = native.dtype_info("f64").tiny
local DEFAULT_EPS = 1e-5
local LONGEST_UNMEASURED = 256 -- so short a prefix is allowed the drift of equal terms, whatever its data

-- ---- Formulas. Each takes x, the options that reduce a row, the op's options, and then w and b. ----

--- Softmax is the same whatever is subtracted, so an error in the maximum does not count.
local function exact_top(x, row)
  return native.trace(false, x.max, x, {dim = row.dim, keepdim = true, impl = tensors.own(x).impl})
end

local function softmax(x, row)
  local weights = (x - exact_top(x, row)):exp()
  return weights / weights:sum(row)
end

local function log_softmax(x, row)
  local shifted = x - exact_top(x, row)
  return shifted - shifted:exp():sum(row):log()
end

local function logsumexp(x, row)
  local top = exact_top(x, row)
  top = where(top:isfinite(), top, 0)
  return (x - top):exp():sum(row):log() + top
end

--- A vector that broadcasts along dimension `dim` of x.
local function along(vector, x, dim)
  local shape = x.shape
  for d in ipairs(shape) do
    shape[d] = d == dim and shape[d] or 1
  end
  return vector:view(shape)
end

local function rms_norm(x, row, opts, w)
  local y = x / ((x * x):mean(row) + (opts.eps or DEFAULT_EPS)):sqrt()
  return w and y * along(w, x, row.dim) or y
end

local function layer_norm(x, row, opts, w, b)
  local y = rms_norm(x - x:mean(row), row, opts, w)
  return b and y + along(b, x, row.dim) or y
end

-- ---- Scans ----

---@class gpu.reference.Prefixes The elements up to each place of a row.
---@field dim integer
---@field counts gpu.Tensor how many they are
---@field reduce fun(t: gpu.Tensor, name: "sum"|"norm2"|"prod"): gpu.Tensor

---@return gpu.reference.Prefixes
local function prefixes_of(x, dim)
  local opts = {dim = dim, impl = tensors.own(x).impl}
  local function reduce(t, name)
    if name == "norm2" then
      return (t * t):cumsum(opts):sqrt()
    end
    return name == "sum" and t:cumsum(opts) or t:cumprod(opts)
  end
  local counts = native.arange(1, x.shape[dim], {dtype = "f64", device = x.device})
  return {dim = dim, counts = along(counts, x, dim), reduce = reduce}
end

local function carried_into_sums(arithmetic, prefixes, v)
  return variance.of_errors(arithmetic, prefixes.reduce(v, "sum"), prefixes.reduce(v:sqrt(), "sum"))
end

--- The variance of the roundings that fall either way. It is that of a sum of the prefix in any order, or
--- that of the running sum itself, if that has been far larger than it is now.
local function scatter_of(arithmetic, prefixes, x, totals, norms)
  local squares, counts = totals * totals, prefixes.counts
  local history = prefixes.reduce(where(x:ne(0), squares, 0), "sum")
  if arithmetic.sparse then
    counts = prefixes.reduce(x:ne(0):to("f64"), "sum"):maximum(1)
  end
  local mean_square = (squares * (1 / 3) + norms * norms * 0.5):maximum(history / counts)
  return mean_square * (counts:minimum(arithmetic.chain) * (arithmetic.u ^ 2 / 3))
end

--- The spacing of the accumulator's values round each total, or round its last term if that is larger.
local function ulps_of(arithmetic, x, totals)
  return 2 ^ ((totals:abs():maximum(x:abs()) + TINY):log() // math.log(2)) * (2 * arithmetic.u) + TINY
end

--- The square of what one running sum loses by rounding each term to its ulp.
local function serial_drift(prefixes, x, ulps)
  return prefixes.reduce((x / ulps + 0.5) // 1 * ulps - x, "sum") ^ 2
end

--- The variance of the roundings that fall one way. A running sum's ulps are known, so its drift is too. That
--- of other chains, such as one through the totals of blocks, is estimated as a sum's is.
local function drift_of(arithmetic, prefixes, x, totals)
  local counts, measured = prefixes.counts, 0
  if counts:numel() > LONGEST_UNMEASURED or arithmetic.sparse then
    local ulps = native.scoped(ulps_of, arithmetic, x, totals)
    measured = native.scoped(measured_drift, prefixes, x, ulps)
      + native.scoped(serial_drift, prefixes, x, ulps)
    measured = measured * ((arithmetic.chain / counts):minimum(1) / 2) ^ 2
  end
  if arithmetic.sparse then
    return measured
  end
  local assumed = totals * (counts:minimum(arithmetic.chain) * (arithmetic.u * variance.DRIFT))
  return where(counts:le(LONGEST_UNMEASURED), assumed * assumed, measured)
end

local function cumsum(arithmetic, totals, a, prefixes)
  local carried = a.variance and native.scoped(carried_into_sums, arithmetic, prefixes, a.variance)
  local x, length = a.value, prefixes.counts:numel()
  if arithmetic.integer or length == 1 then
    return carried
  end
  local norms = native.scoped(prefixes.reduce, x, "norm2")
  local v = variance.sum(native.scoped(scatter_of, arithmetic, prefixes, x, totals, norms),
    native.scoped(drift_of, arithmetic, prefixes, x, totals), carried, norms:minimum(arithmetic.flush))
  local facts = {}
  function facts.peak()
    return totals:abs() + norms * variance.PEAK_NORMS
  end
  if length > blind.FEWEST then
    local function last(t) return t:narrow(prefixes.dim, length, 1) end
    local stored = last(totals):abs() * native.dtype_info(arithmetic.dtype).epsilon
    facts.blind = blind.terms(last(v):sqrt() * variance.WORST + stored, last(totals), last(norms), length)
  end
  return v, facts
end

local function cumprod(arithmetic, products, a, prefixes)
  -- A product that has come near underflow has lost digits, and does not regain them when it grows.
  local squares = products * products
  local lost = prefixes.reduce(arithmetic.flush / (squares + arithmetic.flush + TINY), "sum") * squares
  local own = variance.rounding(arithmetic, products, prefixes.counts / 2) + lost
  if not a.variance then
    return own
  end
  local sizes = (a.value * a.value + a.variance):sqrt() -- so that a factor of 0 still passes its error on
  local scales = prefixes.reduce(sizes, "prod")
  return scales * scales * carried_into_sums(arithmetic, prefixes, a.variance / (sizes * sizes + TINY)) + own
end

-- ---- From calls to rules ----

local function dim_of(x, dim)
  dim = math.tointeger(dim or -1)
  return dim < 0 and dim + math.max(#x.shape, 1) + 1 or dim
end

--- A scalar is a row of one element.
local function with_rows(x)
  return #x.shape > 0 and x or x:view {1}
end

--- The options, in a table that may be changed, with gpulua's own code for whatever `impl` was.
---@return any
local function own_options(x, opts)
  if not native.is_tensor(x) or opts ~= nil and type(opts) ~= "table" then
    return opts
  end
  local own = tensors.own(x)
  for name, option in next, opts or {} do
    own[name] = own[name] or option
  end
  return own
end

local function widened(dtype)
  return variance.is_float(dtype) and "f64" or dtype
end

--- Calls the op, which checks its arguments, and leaves `out` alone, since it may be the input.
local function call_without_writing(place, op, ...)
  local arguments = table.pack(...)
  if native.is_tensor(arguments[1]) and type(arguments[place]) == "table" then
    local opts = own_options(arguments[1], arguments[place]) --[[@as table]]
    local is_known, dtype = pcall(widened, opts.dtype)
    opts.dtype, arguments[place] = is_known and dtype or opts.dtype, opts
    if native.is_tensor(opts.out) and not opts.out:is_freed() then
      opts.out = native.empty(opts.out.shape, {dtype = widened(opts.out.dtype), device = opts.out.device})
    end
  end
  return op(table.unpack(arguments, 1, arguments.n))
end

--- Completes the rule of an op whose options are argument number `place`, or an earlier one that is the last.
local function with_options_at(place, rule)
  function rule.arguments(...)
    local arguments = table.pack(...)
    for i = 2, place - 1 do
      if type(arguments[i]) == "table" and arguments[i + 1] == nil and arguments[place] == nil then
        arguments[i], arguments[place] = nil, arguments[i]
      end
    end
    arguments[place] = own_options(arguments[1], arguments[place])
    return table.unpack(arguments, 1, math.max(arguments.n, place))
  end
  function rule.call(...)
    return call_without_writing(place, ...)
  end
  return rule
end

local function delivered(result, opts)
  return opts.out and opts.out:copy(result) or result
end

local function trace_formula(formula, x, dim, opts, w, b)
  local rows = with_rows(x.dtype == "f64" and x or x:to("f64"))
  return formula(rows, {dim = dim_of(x, dim or opts.dim), keepdim = true}, opts, w, b)
end

local function softmax_rule(formula)
  local function composite(x, dim, opts)
    local shape = x.shape
    if formula == logsumexp and #shape > 0 then
      shape = native.trace(false, x.sum, x, {dim = dim or opts.dim or -1, keepdim = opts.keepdim}).shape
    end
    if x:numel() == 0 then
      return delivered(native.full(shape, -math.huge, {dtype = "f64", device = x.device}), opts)
    end
    return delivered(trace_formula(formula, x, dim, opts):view(shape), opts)
  end
  return with_options_at(3, {composite = composite})
end

local function norm_rule(formula, place)
  local function composite(x, w, ...)
    local b, opts = place == 4 and ... or nil, select(place - 2, ...)
    local result = x:numel() == 0 and x:to("f64") or trace_formula(formula, x, nil, opts, w, b)
    return delivered(result:view(x.shape), opts)
  end
  return with_options_at(place, {composite = composite})
end

--- `dtype` is a cast before the scan and one after it.
local function scan_rule(name, estimate, keeps)
  local rule = {keeps = keeps}
  function rule.composite(x, dim, opts)
    if not (opts.out or opts.dtype or #x.shape == 0) then
      return nil
    end
    local cast = opts.dtype and x:to(opts.dtype) or x
    local result = x[name](with_rows(cast), dim or opts.dim):view(x.shape)
    return delivered(opts.dtype and result:to(opts.dtype) or result, opts)
  end
  function rule.variance(arithmetic, value, a, dim, opts)
    local prefixes = prefixes_of(value, dim_of(value, dim and dim.value or opts.value.dim))
    return estimate(arithmetic, value, a, prefixes)
  end
  return with_options_at(3, rule)
end

---@type table<string, gpu.reference.Rule>
return {
  softmax = softmax_rule(softmax),
  log_softmax = softmax_rule(log_softmax),
  logsumexp = softmax_rule(logsumexp),
  layer_norm = norm_rule(layer_norm, 4),
  rms_norm = norm_rule(rms_norm, 3),
  cumsum = scan_rule("cumsum", cumsum, "whole"),
  cumprod = scan_rule("cumprod", cumprod),
}
