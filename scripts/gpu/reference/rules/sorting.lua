--- The rules of sort and topk. Sorting is monotonic, so a kernel's nth value lies between the nth of the
--- elements' lower ends and the nth of their upper ends. Its index is free where that range meets the next.
local native = require "gpu.native"
local variance = require "gpu.reference.variance"

local where = native.where

--- The variance of each sorted value, and the ends of the range that it lies in.
local function ranges(x, v, dim, order, opts, sigmas)
  local reach = where(v:isnan(), math.huge, v):sqrt() * sigmas
  local value, low, high = x:gather(dim, order), (x - reach):sort(dim, opts), (x + reach):sort(dim, opts)
  local sigma = (high - value):maximum(value - low) / sigmas
  -- A reach below the last place of an f64 is lost in those sums.
  return (sigma * sigma):maximum(v:gather(dim, order)), low, high
end

--- Where a sorted element may change places with the next.
local function may_swap(sorted, low, high, dim, descending, ties_are_free)
  local function earlier(t)
    return t:narrow(dim, 1, t.shape[dim] - 1)
  end
  local function later(t)
    return t:narrow(dim, 2, t.shape[dim] - 1)
  end
  local tied = ties_are_free
    and earlier(sorted):eq(later(sorted)) + earlier(sorted):isnan() * later(sorted):isnan()
  if not low then
    return tied
  end
  local meet = descending and earlier(low):le(later(high)) or earlier(high):ge(later(low))
  local inexact = high:gt(low)
  return variance.sum(meet * (earlier(inexact) + later(inexact)), tied)
end

--- The variance of indices that may be anything where they may swap with a neighbour.
local function index_variance(order, swaps, dim)
  local length = order.shape[dim]
  local free = native.zeros(order.shape, {dtype = "bool", device = order.device})
  free:narrow(dim, 1, length - 1):copy(swaps)
  free:narrow(dim, 2, length - 1):copy(free:narrow(dim, 2, length - 1) + swaps)
  return variance.of_gap(where(free, (order - 1):maximum(length - order), 0):to("f64"))
end

--- The variances of the values and the indices of a whole sort. Either may be nil.
local function variances(trace, x, dim, descending, ties_are_free)
  local v, opts = trace:variance_of(x), {descending = descending}
  local sorted, order = x:sort(dim, opts)
  local of_values, low, high
  if v then
    local in_steps = not variance.is_float(x.dtype) or trace:in_steps {x}
    local sigmas = in_steps and variance.STEP or variance.WORST
    of_values, low, high = ranges(x:to("f64"), v, dim, order, opts, sigmas)
  end
  return of_values, index_variance(order, may_swap(sorted, low, high, dim, descending, ties_are_free), dim)
end

--- Gives the results of an op, which are the first of x's sorted elements, their variances.
local function estimate(trace, x, values, indices, dim, descending, ties_are_free)
  local of_values, of_indices
  if values:numel() > 0 and (ties_are_free or trace:variance_of(x)) then
    of_values, of_indices = native.scoped(variances, trace, x, dim, descending, ties_are_free)
  end
  local kept = values.shape[dim]
  return trace:derive(values, of_values and of_values:narrow(dim, 1, kept), x),
    trace:derive(indices, of_indices and of_indices:narrow(dim, 1, kept), x)
end

--- Reads `dim, opts`, which the op has accepted.
local function read(x, dim, opts)
  if type(dim) == "table" then
    dim, opts = nil, dim
  end
  dim = math.tointeger(dim or -1)
  return dim < 0 and dim + #x.shape + 1 or dim, opts or {}
end

--- A sort is stable, so exact values that are equal have only one right order.
local function sort(trace, op, source, ...)
  local x = trace:widen(source)
  local values, indices = op(x, ...)
  local dim, opts = read(x, ...)
  return estimate(trace, x, values, indices, dim, opts.descending, false)
end

--- As with argmax, any of several equal values is a right choice.
local function topk(trace, op, source, k, ...)
  local x = trace:widen(source)
  local values, indices = op(x, k, ...)
  local dim, opts = read(x, ...)
  return estimate(trace, x, values, indices, dim, opts.largest ~= false, true)
end

---@type table<string, gpu.reference.Rule>
return {sort = {run = sort}, topk = {run = topk}}
