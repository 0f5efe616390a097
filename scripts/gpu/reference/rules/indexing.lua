--- The rules of gather, scatter and their like. An index that was computed from floats may be off by whole
--- steps. One step lets it name either neighbour of its slot, and more let it name any slot.
local blind = require "gpu.reference.blind"
local bound = require "gpu.reference.bound"
local native = require "gpu.native"
local tensors = require "gpu.check.tensors"
local variance = require "gpu.reference.variance"

local where = native.where

local ONE_STEP = 1.5 / variance.STEP ^ 2 -- between the variances of one step and of two

local function zeros(shape, like)
  return native.zeros(shape, {dtype = "f64", device = like.device})
end

---@class gpu.reference.Indices
---@field dim integer
---@field at gpu.Tensor in i64
---@field near? gpu.Tensor where an index may be off by one
---@field far? gpu.Tensor where it may be off by more

---@return gpu.reference.Indices
local function indices_of(dim, index)
  local at, v = index.value:to("i64"), index.variance
  local far = v and v:lt(ONE_STEP):eq(false)
  dim = math.tointeger(dim.value < 0 and dim.value + #at.shape + 1 or dim.value)
  return {dim = dim, at = at, near = v and v:gt(0):ne(far), far = far}
end

--- How far the elements of `x` that each index may name are from `value`.
local function gather_gap(x, indices, value)
  local dim, at, first = indices.dim, indices.at, indices.at * 0 + 1
  local function gap(t, index)
    return (t:gather(dim, index) - value):abs()
  end
  local function extreme(name)
    return x[name](x, {dim = dim, keepdim = true, impl = tensors.own(x).impl})
  end
  local near = gap(x, (at - 1):maximum(1)):maximum(gap(x, (at + 1):minimum(x.shape[dim])))
  local far = gap(extreme("max"), first):maximum(gap(extreme("min"), first))
  return where(indices.far, far, where(indices.near, near, 0))
end

local function gather(_, value, x, dim, index)
  local indices = indices_of(dim, index)
  local strays = index.variance and variance.of_gap(native.scoped(gather_gap, x.value, indices, value))
  return variance.sum(x.variance and x.variance:gather(indices.dim, indices.at), strays), {chain = x.chain}
end

--- The part of a source's values or variances that the indices take, as a tensor of their shape.
local function items_of(source, at)
  if not native.is_tensor(source) then
    return variance.as_tensor(source, at):expand(at.shape)
  end
  for d, size in ipairs(at.shape) do
    source = source:narrow(d, 1, size)
  end
  return source
end

--- For each slot of `out`, the sum of the `sizes` whose indices may or may not name it.
local function stray_sums(out, indices, sizes)
  local dim, at, shape = indices.dim, indices.at, out.shape
  local slots, sums = shape[dim], zeros(shape, out)
  for step = -1, 1 do
    local slot = (at + step):clamp(1, slots)
    sums = sums:scatter_add(dim, slot, where(indices.near * slot:eq(at + step), sizes, 0))
  end
  shape[dim] = 1
  return sums + zeros(shape, out):scatter_add(dim, at * 0 + 1, where(indices.far, sizes, 0))
end

--- Of several items for one slot, any may be the one that stays.
local function scatter(_, value, x, dim, index, source)
  local indices = indices_of(dim, index)
  local at, items = indices.at, items_of(source.value, indices.at)
  local stayed = value:gather(indices.dim, at)
  local rivals = variance.of_gap(where(items:eq(stayed), 0, items - stayed))
  local kept = variance.as_tensor(x.variance, value):expand(value.shape):scatter(indices.dim, at, 0)
  local v = kept:scatter_add(indices.dim, at, rivals + items_of(source.variance, at))
  if index.variance then
    local open = native.scoped(stray_sums, value, indices, items_of(1, at)):gt(0)
    local gap = native.scoped(stray_sums, value, indices, items:abs()) + value:abs() + x.value:abs()
    v = v + variance.of_gap(where(open, gap, 0))
  end
  local function peak() -- with rivals, not even small integers have one exact answer
    return variance.if_any(rivals) and variance.as_tensor(math.huge, value) or value
  end
  return v, {peak = peak}
end

--- What the additions themselves add, and the facts of the sums. Atomics make each one chain, in any order.
local function additions(arithmetic, value, start, items, add)
  local counts = add(zeros(value.shape, value), items:ne(0):to("f64"))
  local longest, dtype = math.floor(tensors.reduce(counts, "max")), arithmetic.accumulator
  local op = {operands = {start, items}, evaluate = add, terms = 1, counts = counts, dtype = dtype,
    operand_dtype = dtype}
  local worst, typical = bound.allowances(op, value, value)
  local sigma = (worst / variance.WORST):maximum(typical / variance.NORM)
  local norm = add(start * start, items * items):sqrt()
  local facts = {}
  function facts.peak()
    return value:abs() + norm * variance.PEAK_NORMS
  end
  if longest > blind.FEWEST then
    local allowed = sigma * variance.WORST + value:abs() * native.dtype_info(arithmetic.dtype).epsilon
    facts.blind = blind.terms(allowed, value, norm, longest)
  end
  return where(counts:eq(0), 0, sigma * sigma + norm:minimum(arithmetic.flush)), facts
end

local function scatter_add(arithmetic, value, x, dim, index, source)
  local indices = indices_of(dim, index)
  local items = items_of(source.value, indices.at)
  local function add(start, terms)
    return start:scatter_add(indices.dim, indices.at, terms)
  end
  local carried, own, facts
  if x.variance or source.variance then
    local start = variance.as_tensor(x.variance, value):expand(value.shape)
    local terms = items_of(source.variance, indices.at)
    carried = variance.of_errors(arithmetic, add(start, terms), add(start:sqrt(), terms:sqrt()))
  end
  if index.variance then
    local sigma = native.scoped(stray_sums, value, indices, items:abs()) / variance.STEP
    sigma = carried and sigma + carried:sqrt() or sigma
    carried = sigma * sigma
  end
  if not arithmetic.integer then
    own, facts = additions(arithmetic, value, x.value, items, add)
  end
  return variance.sum(carried, own), facts
end

--- A vector of indices, as the index that chooses whole slices of `x`.
local function of_slices(x, dim, index)
  local line, shape = {}, x.shape
  dim = dim < 0 and dim + #shape + 1 or dim
  shape[dim] = index:numel()
  for d = 1, #shape do
    line[d] = d == dim and shape[d] or 1
  end
  return index:view(line):expand(shape)
end

---@type table<string, gpu.reference.Rule>
return {
  gather = {variance = gather, keeps = "whole"},
  scatter = {variance = scatter, keeps = "whole", has_ties = true},
  scatter_add = {variance = scatter_add, keeps = "whole"},
  index_select = {composite = function(x, dim, index) return x:gather(dim, of_slices(x, dim, index)) end},
  index_add = {
    composite = function(x, dim, index, source)
      return x:scatter_add(dim, of_slices(x, dim, index), source)
    end,
  },
  bincount = {
    composite = function(index, n)
      local counts = native.zeros({n}, {dtype = "i64", device = index.device})
      return counts:scatter_add(1, index:reshape {index:numel()}, 1)
    end,
  },
}
