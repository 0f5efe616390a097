local bound = require "gpu.reference.bound"
local format = require "gpu.format"
local native = require "gpu.native"
local options = require "gpu.options"

local CALLER = "reference.gemm"

local RULES = {
  out = {type = "tensor"},
  alpha = {type = "number", default = 1},
  beta = {type = "number", default = 0},
  precision = {choices = {"ieee", "split", "tf32"}, default = "ieee"},
  impl = {}, -- ignored, so that one table serves both gpu.gemm and its reference
  slack = {type = "number", above = 0},
}

--- The exact `alpha * a * b + beta * out`, with the error that a correct gemm may have on this data.
--- Takes the options of `gpu.gemm`. `out` is read only if beta is not 0, and is never written.
---@param a gpu.Tensor
---@param b gpu.Tensor
---@param opts? {out?: gpu.Tensor, alpha?: number, beta?: number, precision?: string, slack?: number}
---@return gpu.Expectation
local function gemm(a, b, opts)
  options.argument(CALLER, "a", a, {type = "tensor"})
  options.argument(CALLER, "b", b, {type = "tensor"})
  local given = options.check(CALLER, opts, RULES)
  if a.dtype ~= b.dtype then
    options.fail("%s: a is %s and b is %s: dtypes differ", CALLER, a.dtype, b.dtype)
  elseif given.beta ~= 0 and not given.out then
    options.fail("%s: beta is %s, so option 'out' is required", CALLER, given.beta)
  end
  local addend <close> = given.beta ~= 0 and given.out:to("f64") * given.beta or nil
  return bound.product_sum {
    operands = {a, b},
    evaluate = function(x, y)
      local product = native.gemm(x, y, {impl = "reference"})
      local shape, out_shape = format.shape(product.shape), format.shape((given.out or product).shape)
      if shape ~= out_shape then
        options.fail("%s: out is %s but the product is %s", CALLER, out_shape, shape)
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
end

return gemm
