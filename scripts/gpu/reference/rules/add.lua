--- The rule of addition and subtraction. Kernels reassociate and fuse, so a rounding follows the operands and
--- not the result. And where a reference adds many terms as a tree, as a scan in log steps does, a kernel may
--- add them in one chain: each result remembers how many terms it has, and is allowed that chain's errors.
local native = require "gpu.native"
local tensors = require "gpu.check.tensors"
local variance = require "gpu.reference.variance"

local FEWEST_DRIFTING = 16

---@class gpu.reference.Chain What a tensor's elements are sums of.
---@field terms number
---@field alike number from 0 if the terms' signs are random to 1 if they agree

local ONE_TERM = {terms = 1, alike = 1}

local function squared(x)
  return x * x
end

--- How well the signs of two operands agree, from their products.
local function agreement(products)
  local finite = tensors.finite_part(products)
  local share = math.abs(tensors.reduce(finite, "sum")) / tensors.reduce(finite:abs(), "sum")
  return share == share and share or 1
end

--- What a chain of this many terms may drift by, as a share of its total.
local function drift(arithmetic, terms)
  return math.min(terms, arithmetic.chain) * arithmetic.u * variance.DRIFT
end

---@param arithmetic gpu.reference.Arithmetic
---@param value gpu.Tensor
---@param a gpu.reference.Operand
---@param b gpu.reference.Operand
---@return any variance
---@return gpu.reference.Facts?
return function(arithmetic, value, a, b)
  if arithmetic.integer then
    return squared(variance.sigma(a) + variance.sigma(b))
  end
  local left, right = a.chain or ONE_TERM, b.chain or ONE_TERM
  -- No tree has more terms to a branch than it has elements; a recurrence would count the same ones again.
  local joined = math.min(left.terms, right.terms, value:numel())
  local chain = {terms = math.max(left.terms, right.terms) + joined}
  chain.alike = math.min(left.alike, right.alike)
  local own = (squared(a.value) + squared(b.value)) * (arithmetic.u ^ 2 / 3)
  if chain.terms < FEWEST_DRIFTING then
    return variance.sum(joined > 1 and own * joined or own, a.variance, b.variance), {chain = chain}
  end
  local products = a.value * b.value
  chain.alike = math.min(chain.alike, native.scoped(agreement, products))
  local whole = drift(arithmetic, chain.terms)
  local more_drift = native.scoped(function()
    local before = squared(a.value * drift(arithmetic, left.terms))
      + squared(b.value * drift(arithmetic, right.terms))
    return (squared(value * whole) - before):maximum(0) * chain.alike ^ 2
  end)
  local serial = native.where(products:eq(0), own, own * math.min(joined, arithmetic.chain) + more_drift)
  local unnoticed = math.min(variance.WORST * whole * chain.alike, 1) * chain.terms
  return variance.sum(serial, a.variance, b.variance), {chain = chain, blind = math.floor(unnoticed)}
end
