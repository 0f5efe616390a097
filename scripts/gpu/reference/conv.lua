--- gpu.reference.conv1d, conv2d and conv3d, and those of the gradients.
local bound = require "gpu.reference.bound"
local conv_sums = require "gpu.reference.conv_sums"
local format = require "gpu.format"
local named = require "gpu.reference.named"
local native = require "gpu.native"
local options = require "gpu.options"
local tables = require "gpu.tables"

-- The op itself checks the rules that are empty here.
local GRADIENT_RULES = {
  stride = {},
  padding = {},
  dilation = {},
  groups = {type = "integer", min = 1},
  out = {type = "tensor"},
  precision = {choices = {"ieee", "split", "tf32"}, default = "ieee"},
  impl = {}, -- ignored, so that one table serves both the op and its reference
  slack = {type = "number", above = 0},
}
local RULES = tables.merge(GRADIENT_RULES, {bias = {type = "tensor"}})
local GRADIENT_DTYPES = {f16 = true, bf16 = true, f32 = true, f64 = true}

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

--- `names` are those of the two operands.
local function check_operands(caller, names, a, b)
  options.argument(caller, names[1], a, {type = "tensor"})
  options.argument(caller, names[2], b, {type = "tensor"})
  if a.dtype ~= b.dtype and not native.is_tracing() then
    options.fail("%s: %s is %s and %s is %s: dtypes differ", caller, names[1], a.dtype, names[2], b.dtype)
  end
end

--- The options with which a trace gets the op itself.
local function traced(given)
  local opts = tables.merge(given)
  opts.out, opts.slack = nil, nil
  return opts
end

local function expect(name, x, w, opts)
  local caller = "reference." .. name
  check_operands(caller, {"x", "w"}, x, w)
  local given = options.check(caller, opts, RULES)
  if native.is_tracing() then
    return native[name](x, w, traced(given))
  end
  local addend <close> = given.bias and addend_of(caller, given.bias, w)
  local want = bound.product_sum(tables.merge(conv_sums(name, w, nil, given),
    {operands = {x, w}, dtype = (given.out or x).dtype, addend = addend, slack = given.slack}))
  return named(want, {x, w, given.bias}, expect, name, x, w, given)
end

local function expect_gradient(name, names, a, b, shape, opts)
  local caller = "reference." .. name
  check_operands(caller, names, a, b)
  if not GRADIENT_DTYPES[a.dtype] then -- the op is given only f64 copies, so it cannot object
    options.fail("%s: the dtype of %s must be f16, bf16, f32 or f64, got %s", caller, names[1], a.dtype)
  end
  options.argument(caller, names[3], shape, {type = "table"})
  local given = options.check(caller, opts, GRADIENT_RULES)
  if native.is_tracing() then
    return native[name](a, b, shape, traced(given))
  end
  local want = bound.product_sum(tables.merge(conv_sums(name, b, shape, given),
    {operands = {a, b}, dtype = (given.out or a).dtype, slack = given.slack}))
  return named(want, {a, b}, expect_gradient, name, names, a, b, shape, given)
end

---@class gpu.ConvReferenceOptions: gpu.ConvOptions
---@field slack? number multiplies the bounds

---@class gpu.ConvGradientReferenceOptions: gpu.ConvGradientOptions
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

--- The exact result of `gpu.conv_input_grad`, with the error that a correct one may have on this data.
---
---     local dy, w, shape = gpu.randn {2, 8, 14}, gpu.randn {8, 3, 3}, {2, 3, 16}
---     gpu.assert_close(gpu.conv_input_grad(dy, w, shape), gpu.reference.conv_input_grad(dy, w, shape))
---@param dy gpu.Tensor
---@param w gpu.Tensor
---@param x_shape integer[]
---@param opts? gpu.ConvGradientReferenceOptions `out` is neither read nor written
---@return gpu.Expectation
function reference.conv_input_grad(dy, w, x_shape, opts)
  return (expect_gradient("conv_input_grad", {"dy", "w", "x_shape"}, dy, w, x_shape, opts))
end

--- The exact result of `gpu.conv_weight_grad`, with the error that a correct one may have on this data.
---
---     local x, dy, shape = gpu.randn {2, 3, 16}, gpu.randn {2, 8, 14}, {8, 3, 3}
---     gpu.assert_close(gpu.conv_weight_grad(x, dy, shape), gpu.reference.conv_weight_grad(x, dy, shape))
---@param x gpu.Tensor
---@param dy gpu.Tensor
---@param w_shape integer[]
---@param opts? gpu.ConvGradientReferenceOptions `out` is neither read nor written
---@return gpu.Expectation
function reference.conv_weight_grad(x, dy, w_shape, opts)
  return (expect_gradient("conv_weight_grad", {"x", "dy", "w_shape"}, x, dy, w_shape, opts))
end

return reference
