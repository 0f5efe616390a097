--- The references of the reductions that round. Each takes the arguments of its method.
local bound = require "gpu.reference.bound"
local expectation = require "gpu.check.expectation"
local native = require "gpu.native"
local options = require "gpu.options"
local tensors = require "gpu.check.tensors"

local reduce = {}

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

local LONGEST_CHAIN = {tree = 1, blocked = 4096, serial = math.huge}

--- Checks the arguments. Returns the options, and a function that reduces a tensor as they ask.
local function read(name, t, dim, opts)
  local caller = "reference." .. name
  options.argument(caller, "t", t, {type = "tensor"})
  if type(dim) == "table" then
    dim, opts = nil, dim
  end
  local given = options.check(caller, opts, RULES)
  local along = options.merge(tensors.own(t), {dim = given.dim, keepdim = given.keepdim})
  return given, function(x)
    return x[name](x, dim, along)
  end
end

local function reference(name, t, dim, opts)
  local given, evaluate = read(name, t, dim, opts)
  local rounded <close> = evaluate(t)
  if native.dtype_info(rounded.dtype).kind ~= "float" then
    return expectation.approx(rounded)
  end
  local length = math.max(t:numel() // math.max(rounded:numel(), 1), 1)
  local chain = math.min(length, LONGEST_CHAIN[given.order])
  local source <close> = rounded.dtype ~= t.dtype and t:to(rounded.dtype) or nil
  return bound.product_sum {
    operands = {source or t},
    evaluate = evaluate,
    terms = chain + math.ceil(math.log(length / chain, 2)),
    dtype = rounded.dtype,
    slack = given.slack,
  }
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
  return reference("sum", t, dim, opts)
end

--- The exact `t:mean`, with the error that a correct one may have on this data.
---@param t gpu.Tensor
---@param dim? integer|gpu.ReduceReferenceOptions
---@param opts? gpu.ReduceReferenceOptions
---@return gpu.Expectation
function reduce.mean(t, dim, opts)
  return reference("mean", t, dim, opts)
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
  return reference("norm1", t, dim, opts)
end

--- The exact `t:norm2`, with the error that a correct one may have on this data. It has the relative bound of
--- the sum of squares, which is twice what the root needs.
---@param t gpu.Tensor
---@param dim? integer|gpu.ReduceReferenceOptions
---@param opts? gpu.ReduceReferenceOptions
---@return gpu.Expectation
function reduce.norm2(t, dim, opts)
  return reference("norm2", t, dim, opts)
end

return reduce
