---@meta

---@class gpu.native
local native = {}

--- "tuned" has gemm's parameters `bm` (positions), `bn` (filters), `splits` and `arch`. It falls back to
--- "direct" for operands of 2^32 elements or more, for groups of under 4 filters that are not depthwise, and
--- for the weights' gradient of a depthwise layer. "cudnn" takes i8 only in channels-last, with a group's
--- channels and filters divisible by 4.
---@class gpu.ConvGradientOptions
---@field stride? integer|integer[] one for all axes or one for each; 1 unless given
---@field padding? integer|(integer|integer[])[] zeros on both sides; an axis may have a pair {before, after}
---@field dilation? integer|integer[] the distance between a filter's taps; 1 unless given
---@field groups? integer splits channels and filters into this many convolutions; 1 unless given
---@field out? gpu.Tensor where the result goes, with any strides; it must not overlap an input
---@field impl? string|gpu.Impl one of `gpu.impls`, or what `gpu.impl` returns; "auto" unless given
---@field precision? "ieee"|"split"|"tf32" how f32 may be multiplied; "ieee" unless given

---@class gpu.ConvOptions: gpu.ConvGradientOptions
---@field bias? gpu.Tensor one for each filter, in the result's dtype

--- `gpu.conv2d` along one axis.
---
---     print(gpu.conv1d(gpu.tensor {{{1, 2, 4, 8}}}, gpu.tensor {{{-1, 1}}}))
---@param x gpu.Tensor batch x channels x width
---@param w gpu.Tensor filters x channels/groups x width
---@param opts? gpu.ConvOptions
---@return gpu.Tensor out batch x filters x width
function native.conv1d(x, w, opts) end

--- Slides each filter over each sample, without flipping it (cross-correlation). The operands may have any
--- strides, and a new result is channels-last if `x` is. f16 and bf16 are summed in f32, and i8 gives i32.
---
---     local images, filters = gpu.randn {2, 3, 16, 16}, gpu.randn {8, 3, 3, 3}
---     local y = gpu.conv2d(images, filters, {stride = 2, padding = 1})
---     print(table.unpack(y.shape))
---@param x gpu.Tensor batch x channels x height x width, of f16, bf16, f32, f64 or i8
---@param w gpu.Tensor filters x channels/groups x height x width, of the same dtype
---@param opts? gpu.ConvOptions
---@return gpu.Tensor out batch x filters x height x width
function native.conv2d(x, w, opts) end

--- `gpu.conv2d` along three axes.
---
---     print(gpu.conv3d(gpu.ones {1, 1, 3, 3, 3}, gpu.ones {1, 1, 2, 2, 2}))
---@param x gpu.Tensor batch x channels x depth x height x width
---@param w gpu.Tensor filters x channels/groups x depth x height x width
---@param opts? gpu.ConvOptions
---@return gpu.Tensor out batch x filters x depth x height x width
function native.conv3d(x, w, opts) end

--- The gradient of a convolution's input, from that of its result: a transposed convolution. It takes 1 to 3
--- axes, and the options that the convolution had. A new result is channels-last if `dy` is.
---
---     local x, w, opts = gpu.randn {2, 3, 16, 16}, gpu.randn {8, 3, 3, 3}, {stride = 2, padding = 1}
---     local dy = gpu.ones(gpu.conv2d(x, w, opts).shape)
---     print(table.unpack(gpu.conv_input_grad(dy, w, x.shape, opts).shape))
---@param dy gpu.Tensor batch x filters x sizes, of f16, bf16, f32 or f64
---@param w gpu.Tensor filters x channels/groups x taps, of the same dtype
---@param x_shape integer[] batch, channels and sizes
---@param opts? gpu.ConvGradientOptions
---@return gpu.Tensor dx
function native.conv_input_grad(dy, w, x_shape, opts) end

--- The gradient of a convolution's filters, summed over the batch. It takes 1 to 3 axes, and the options that
--- the convolution had. A new result is channels-last if `x` is.
---
---     print(gpu.conv_weight_grad(gpu.tensor {{{1, 2, 4, 8}}}, gpu.ones {1, 1, 3}, {1, 1, 2}))
---@param x gpu.Tensor batch x channels x sizes, of f16, bf16, f32 or f64
---@param dy gpu.Tensor batch x filters x sizes, of the same dtype
---@param w_shape integer[] filters, channels/groups and taps
---@param opts? gpu.ConvGradientOptions
---@return gpu.Tensor dw
function native.conv_weight_grad(x, dy, w_shape, opts) end
