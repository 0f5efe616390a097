--- The references of gemm and gemv.
local bound = require "gpu.reference.bound"
local format = require "gpu.format"
local named = require "gpu.reference.named"
local native = require "gpu.native"
local options = require "gpu.options"
local tables = require "gpu.tables"

local products = {}

local RULES = {}
RULES.gemv = {
  out = {type = "tensor"},
  alpha = {type = "number", default = 1},
  beta = {type = "number", default = 0},
  impl = {}, -- ignored, so that one table serves both the op and its reference
  slack = {type = "number", above = 0},
}
RULES.gemm = tables.merge(RULES.gemv, {precision = {choices = {"ieee", "split", "tf32"}, default = "ieee"}})

--- `b_name` is what the op calls its second operand.
local function expect(op, b_name, a, b, opts)
  local caller = "reference." .. op
  options.argument(caller, "a", a, {type = "tensor"})
  options.argument(caller, b_name, b, {type = "tensor"})
  local given = options.check(caller, opts, RULES[op])
  if a.dtype ~= b.dtype and not native.is_tracing() then
    options.fail("%s: a is %s and %s is %s: dtypes differ", caller, a.dtype, b_name, b.dtype)
  elseif given.beta ~= 0 and not given.out then
    options.fail("%s: beta is %s, so option 'out' is required", caller, given.beta)
  end
  if native.is_tracing() then
    local out = given.beta ~= 0 and given.out:clone() or nil
    return native[op](a, b, {alpha = given.alpha, beta = given.beta, precision = given.precision, out = out})
  end
  local addend <close> = given.beta ~= 0 and given.out:to("f64") * given.beta or nil
  local want = bound.product_sum {
    operands = {a, b},
    evaluate = function(x, y)
      local product = native[op](x, y, {impl = "reference"})
      local shape, out_shape = format.shape(product.shape), format.shape((given.out or product).shape)
      if shape ~= out_shape then
        options.fail("%s: out is %s but the product is %s", caller, out_shape, shape)
      end
      return product
    end,
    terms = a.shape[#a.shape],
    dtype = (given.out or a).dtype,
    precision = given.precision,
    scale = given.alpha,
    addend = addend,
    slack = given.slack,
  }
  return named(want, {a, b, addend and given.out}, expect, op, b_name, a, b, given)
end

--- The exact `alpha * a * b + beta * out`, with the error that a correct gemm may have on this data.
--- Takes the options of `gpu.gemm`. `out` is read only if beta is not 0, and is never written.
---
---     local a, b = gpu.randn {64, 32}, gpu.randn {32, 48}
---     gpu.assert_close(gpu.gemm(a, b), gpu.reference.gemm(a, b))
---@param a gpu.Tensor
---@param b gpu.Tensor
---@param opts? {out?: gpu.Tensor, alpha?: number, beta?: number, precision?: string, slack?: number}
---@return gpu.Expectation
function products.gemm(a, b, opts)
  return (expect("gemm", "b", a, b, opts))
end

--- The exact `alpha * a * x + beta * out`, with the error that a correct gemv may have on this data.
--- Takes the options of `gpu.gemv`. `out` is read only if beta is not 0, and is never written.
---
---     local a, x = gpu.randn {64, 32}, gpu.randn {32}
---     gpu.assert_close(gpu.gemv(a, x), gpu.reference.gemv(a, x))
---@param a gpu.Tensor
---@param x gpu.Tensor
---@param opts? {out?: gpu.Tensor, alpha?: number, beta?: number, slack?: number}
---@return gpu.Expectation
function products.gemv(a, x, opts)
  return (expect("gemv", "x", a, x, opts))
end

return products
