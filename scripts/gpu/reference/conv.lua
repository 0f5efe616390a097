--- gpu.reference.conv1d, conv2d and conv3d.
local bound = require "gpu.reference.bound"
local format = require "gpu.format"
local named = require "gpu.reference.named"
local native = require "gpu.native"
local options = require "gpu.options"
local tables = require "gpu.tables"

-- The op itself checks the rules that are empty here.
local RULES = {
  bias = {type = "tensor"},
  stride = {},
  padding = {},
  dilation = {},
  groups = {},
  out = {type = "tensor"},
  precision = {choices = {"ieee", "split", "tf32"}, default = "ieee"},
  impl = {}, -- ignored, so that one table serves both the op and its reference
  slack = {type = "number", above = 0},
}

--- The bias in f64, shaped to broadcast over a result with as many dimensions as `w`.
local function addend_of(caller, bias, w)
  local shape = {w.shape[1]}
  if format.shape(bias.shape) ~= format.shape(shape) then
    options.fail("%s: bias is %s and w is %s: there must be one for each filter", caller,
      format.shape(bias.shape), format.shape(w.shape))
  end
  for d = 2, #w.shape - 1 do
    shape[d] = 1
  end
  return bias:view(shape):to("f64")
end

local function products_an_output(w)
  local count = 1
  for d = 2, #w.shape do
    count = count * w.shape[d]
  end
  return count
end

local function expect(name, x, w, opts)
  local caller = "reference." .. name
  options.argument(caller, "x", x, {type = "tensor"})
  options.argument(caller, "w", w, {type = "tensor"})
  local given = options.check(caller, opts, RULES)
  if x.dtype ~= w.dtype and not native.is_tracing() then
    options.fail("%s: x is %s and w is %s: dtypes differ", caller, x.dtype, w.dtype)
  end
  local plain = {
    stride = given.stride, padding = given.padding, dilation = given.dilation, groups = given.groups,
    impl = "reference",
  }
  if native.is_tracing() then
    return native[name](x, w, tables.merge(plain, {bias = given.bias, precision = given.precision}))
  end
  local addend <close> = given.bias and addend_of(caller, given.bias, w)
  local want = bound.product_sum {
    operands = {x, w},
    evaluate = function(wide_x, wide_w)
      return native[name](wide_x, wide_w, plain)
    end,
    terms = products_an_output(w),
    dtype = (given.out or x).dtype,
    precision = given.precision,
    addend = addend,
    slack = given.slack,
  }
  return named(want, {x, w, given.bias}, expect, name, x, w, given)
end

---@class gpu.ConvReferenceOptions: gpu.ConvOptions
---@field slack? number multiplies the bounds

local reference = {}

--- The exact result of `gpu.conv1d`, with the error that a correct one may have on this data.
---
---     local x, w = gpu.randn {2, 3, 16}, gpu.randn {8, 3, 3}
---     gpu.assert_close(gpu.conv1d(x, w), gpu.reference.conv1d(x, w))
---@param x gpu.Tensor
---@param w gpu.Tensor
---@param opts? gpu.ConvReferenceOptions `out` is neither read nor written
---@return gpu.Expectation
function reference.conv1d(x, w, opts)
  return (expect("conv1d", x, w, opts))
end

--- The exact result of `gpu.conv2d`, with the error that a correct one may have on this data.
---
---     local x, w, opts = gpu.randn {2, 3, 16, 16}, gpu.randn {8, 3, 3, 3}, {stride = 2, padding = 1}
---     gpu.assert_close(gpu.conv2d(x, w, opts), gpu.reference.conv2d(x, w, opts))
---@param x gpu.Tensor
---@param w gpu.Tensor
---@param opts? gpu.ConvReferenceOptions `out` is neither read nor written
---@return gpu.Expectation
function reference.conv2d(x, w, opts)
  return (expect("conv2d", x, w, opts))
end

--- The exact result of `gpu.conv3d`, with the error that a correct one may have on this data.
---
---     local x, w = gpu.randn {1, 1, 3, 3, 3}, gpu.randn {1, 1, 2, 2, 2}
---     gpu.assert_close(gpu.conv3d(x, w), gpu.reference.conv3d(x, w))
---@param x gpu.Tensor
---@param w gpu.Tensor
---@param opts? gpu.ConvReferenceOptions `out` is neither read nor written
---@return gpu.Expectation
function reference.conv3d(x, w, opts)
  return (expect("conv3d", x, w, opts))
end

return reference
