---@meta

--- The type of a tensor's elements. fp8, f16 and bf16 are computed in at least f32, and rounded once. A cast
--- to a narrower float rounds to nearest, with ties to even. Overflow gives Inf, or NaN in e4m3, which has no
--- Inf. A cast to an integer truncates and saturates, and NaN gives 0. A u64 of 2^63 or more reads in Lua as
--- a negative integer.
---@alias gpu.DType "e4m3"|"e5m2"|"f16"|"bf16"|"f32"|"f64"|"i8"|"u8"|"i16"|"u16"|"i32"|"u32"|"i64"|"u64"|"bool"

--- A tensor, or one value that stands for every element.
---@alias gpu.Operand gpu.Tensor|number|boolean

---@class gpu.TensorOptions
---@field dtype? gpu.DType "f32" by default
---@field device? string "cpu", "cuda", "cuda:N", "emu" or "emu:ARCH"; by default, gpu.device()
---@field pinned? boolean page-locked host memory; implies device = "cpu"
---@field guard? boolean|"start" lay the end of the tensor, or its start, against an unmapped page

--- `norm2` and `var` scale their squares, so f64 elements such as 1e200 and 1e-200 do not overflow or vanish.
--- The implementation "cudnn" does not. It takes contiguous f16, f32 and f64, sums the first two in f32, and
--- has no `var`, `argmin` or `argmax`.
---@class gpu.ReduceOptions
---@field dim? integer|integer[] the dimension or dimensions to reduce; by default, all of them
---@field keepdim? boolean keep reduced dimensions, with size 1
---@field impl? string|gpu.Impl one of `gpu.impls`, or what `gpu.impl` returns; "auto" unless given
---@field correction? number for var: it divides by the count less this, which is 1 by default

--- A strided, row-major view of a block of memory on one device. Indices and dimensions count from 1, or
--- from -1 at the end. `t[2]`, `t[{2, 3}]` and `t[{{}, {2, -1}}]` give a number when every dimension is
--- indexed, and otherwise a view; they can be assigned a number, a nested table or a tensor. The operators
--- are `+ - * / // % ^` and `& | ~ << >>`. Integers wrap on overflow, and their `/` gives f64. Their `//` and
--- `%` round down, and give 0 for a divisor of 0. `>>` copies the sign bit. A shift by a negative count, or
--- by the width or more, shifts every bit out.
---
---     local t = gpu.arange(1, 6):view {2, 3}
---     t[{{}, 1}] = 0
---     print(t[2], t[{2, 3}], 2 * t + 1, t.shape[1], t:numel())
---@class gpu.Tensor
---@field shape integer[]
---@field strides integer[] in elements
---@field ndim integer the number of dimensions
---@field T gpu.Tensor a view with the dimensions in reverse order
---@field dtype gpu.DType
---@field device string "cpu", "cuda:N" or "emu:ARCH"
---@field pinned boolean
---@field guard boolean|"start" as it was given to the constructor
---@field [integer|table] any
---@operator add(gpu.Operand): gpu.Tensor
---@operator sub(gpu.Operand): gpu.Tensor
---@operator mul(gpu.Operand): gpu.Tensor
---@operator div(gpu.Operand): gpu.Tensor
---@operator idiv(gpu.Operand): gpu.Tensor
---@operator mod(gpu.Operand): gpu.Tensor
---@operator pow(gpu.Operand): gpu.Tensor
---@operator band(gpu.Operand): gpu.Tensor
---@operator bor(gpu.Operand): gpu.Tensor
---@operator bxor(gpu.Operand): gpu.Tensor
---@operator shl(gpu.Operand): gpu.Tensor
---@operator shr(gpu.Operand): gpu.Tensor
---@operator bnot: gpu.Tensor
---@operator unm: gpu.Tensor
---@operator len: integer
local Tensor = {}

--- The number of elements.
---@return integer
function Tensor:numel() end

--- The one element of a tensor that has just one: a number, or a boolean if the dtype is bool.
---@return any
function Tensor:item() end

--- The elements as nested tables. There may be up to 2^28 of them.
---
---     local t = gpu.tensor {{1, 2}, {3, 4}}
---     print(t:totable()[2][1], t:sum():item())
---@return any
function Tensor:totable() end

--- Gives the memory back now, for this tensor and all that share it. `local t <close>` does the same. Inside
--- a `__gc` finaliser, the memory stays until its last view is collected.
---
---     local t = gpu.zeros {1024}
---     t:free()
---     print(t:is_freed())
function Tensor:free() end

--- Whether the memory has been given back.
---@return boolean
function Tensor:is_freed() end

--- Whether the elements lie side by side in row-major order.
---@return boolean
function Tensor:is_contiguous() end

--- The same memory in another shape. One size may be -1: whatever is left. Raises if that takes a copy.
---
---     local t = gpu.arange(1, 6):view {2, -1}
---     print(t, t:t():reshape {6})
---@param shape integer[]
---@return gpu.Tensor
function Tensor:view(shape) end

--- As `view`, but copies if it has to.
---@param shape integer[]
---@return gpu.Tensor
function Tensor:reshape(shape) end

--- A view of `length` indices of one dimension, from `first` on.
---
---     local t = gpu.arange(1, 12):view {3, 4}
---     print(t:narrow(2, 2, 3), t:select(1, -1))
---@param dim integer
---@param first integer
---@param length integer
---@return gpu.Tensor
function Tensor:narrow(dim, first, length) end

--- A view of one index of a dimension, which it drops.
---@param dim integer
---@param index integer
---@return gpu.Tensor
function Tensor:select(dim, index) end

--- A view with the last two dimensions swapped.
---@return gpu.Tensor
function Tensor:t() end

--- A view with two dimensions swapped.
---
---     print(gpu.zeros {2, 3, 4}:transpose(1, -1).shape)
---@param dim1 integer
---@param dim2 integer
---@return gpu.Tensor
function Tensor:transpose(dim1, dim2) end

--- A view without the dimensions of size 1: all of them, or those that are named.
---
---     local t = gpu.zeros {1, 3, 1}
---     print(t:squeeze().shape, t:squeeze(1).shape, t:unsqueeze(-1).shape)
---@param dim? integer|integer[]
---@return gpu.Tensor
function Tensor:squeeze(dim) end

--- A view with a new dimension of size 1, which is dimension `dim` of the result.
---@param dim integer
---@return gpu.Tensor
function Tensor:unsqueeze(dim) end

--- Joins the dimensions from `first` to `last` into one; by default, all. It copies only if it has to.
---
---     print(gpu.zeros {2, 3, 4}:flatten(2).shape)
---@param first? integer
---@param last? integer
---@return gpu.Tensor
function Tensor:flatten(first, last) end

--- A view of the sliding windows along a dimension, each of `size` elements and `step` after the one before.
--- `dim` counts the windows, and a new last dimension runs along each. If they overlap, it cannot be written.
---
---     print(gpu.arange(1, 7):unfold(1, 3, 2):max(-1)) -- max pooling
---@param dim integer
---@param size integer
---@param step integer
---@return gpu.Tensor
function Tensor:unfold(dim, size, step) end

--- A copy with the order reversed along one dimension or several.
---
---     print(gpu.arange(1, 6):view {2, 3}:flip {1, 2})
---@param dims integer|integer[]
---@return gpu.Tensor
function Tensor:flip(dims) end

--- A view whose dimension i is this tensor's dims[i].
---
---     print(gpu.zeros {2, 3, 4}:permute {3, 1, 2})
---@param dims integer[]
---@return gpu.Tensor
function Tensor:permute(dims) end

--- A view broadcast to a larger shape, in which -1 keeps a size. It cannot be written.
---
---     print(gpu.arange(1, 3):expand {2, 3})
---@param shape integer[]
---@return gpu.Tensor
function Tensor:expand(shape) end

--- A view of the same bytes as another dtype of the same size.
---
---     print(("%08x"):format(gpu.tensor(1.0):bitcast("u32"):item()))
---@param dtype gpu.DType
---@return gpu.Tensor
function Tensor:bitcast(dtype) end

--- A contiguous copy.
---@return gpu.Tensor
function Tensor:clone() end

--- The tensor itself if it is contiguous, or else a copy that is.
---
---     local turned = gpu.zeros {2, 3}:t()
---     print(turned:is_contiguous(), turned:contiguous():is_contiguous(), turned:clone())
---@return gpu.Tensor
function Tensor:contiguous() end

--- The same N x C x ... values stored with C innermost: the tensor itself if it is so, or else a copy.
---
---     print(table.unpack(gpu.zeros {1, 3, 8, 8}:channels_last().strides))
---@return gpu.Tensor
function Tensor:channels_last() end

--- A contiguous copy in another dtype, on another device, or both. It is always a copy.
---
---     print(gpu.rand {4}:to "f16", gpu.rand {4}:to("cpu", "f64"))
---@param target string|{dtype?: gpu.DType, device?: string}
---@param other? string
---@return gpu.Tensor
function Tensor:to(target, other) end

--- Broadcasts and casts `source`, from any device, into this tensor. With `async`, a copy between a GPU and
--- pinned memory returns at once.
---
---     local t = gpu.empty {2, 3}:fill(0)
---     t[2]:copy {1, 2, 3}
---     print(t)
---@param source gpu.Tensor|table
---@param opts? {async?: boolean}
---@return gpu.Tensor self
function Tensor:copy(source, opts) end

--- Sets every element.
---@param value number|boolean
---@return gpu.Tensor self
function Tensor:fill(value) end

--- Page-locks a CPU tensor's memory where it is.
---
---     -- needs a GPU
---     local host = gpu.ones({1024}, {device = "cpu"}):pin()
---     gpu.empty {1024}:copy(host, {async = true})
---     gpu.sync()
---     host:unpin()
---@return gpu.Tensor self
function Tensor:pin() end

--- Undoes `pin`.
---@return gpu.Tensor self
function Tensor:unpin() end

--- A pinned tensor's own memory as a tensor on the default device: kernels reach it over the bus.
---
---     -- needs a GPU
---     local host = gpu.ones({1024}, {pinned = true})
---     print(host:mapped():sum())
---@return gpu.Tensor
function Tensor:mapped() end

--- Whether the poison round a guarded tensor is untouched. If not, it also says where it was overwritten. Up
--- to 15 bytes of poison may lie between the tensor and its unmapped page. All e4m3 tensors have the same
--- poison, so it misses a stray copy from one to another. On a GPU, a guarded tensor takes at least 2 MiB.
---
---     local t = gpu.zeros({100}, {guard = true})
---     assert(t:guard_ok())
---@return boolean ok
---@return string? damage such as "2 elements were written, the nearest 1 before the start", or what
--- a GPU with `weak_guards` cannot see
function Tensor:guard_ok() end

--- The sum. Integers and bools give 64-bit integers.
---
---     local t = gpu.tensor {{1, 2}, {3, 4}}
---     print(t:sum():item(), t:sum(2), t:mean {dim = 1, keepdim = true}, t:prod(), t:var())
---     print(gpu.ones {2, 3, 4}:sum {dim = {2, 3}})
---@param dim? integer|integer[]|gpu.ReduceOptions
---@param opts? gpu.ReduceOptions
---@return gpu.Tensor
function Tensor:sum(dim, opts) end

--- The mean. Integers give f64.
---@param dim? integer|integer[]|gpu.ReduceOptions
---@param opts? gpu.ReduceOptions
---@return gpu.Tensor
function Tensor:mean(dim, opts) end

--- The product. Integers give 64-bit integers.
---@param dim? integer|integer[]|gpu.ReduceOptions
---@param opts? gpu.ReduceOptions
---@return gpu.Tensor
function Tensor:prod(dim, opts) end

--- The lowest element; NaN if there is one.
---@param dim? integer|integer[]|gpu.ReduceOptions
---@param opts? gpu.ReduceOptions
---@return gpu.Tensor
function Tensor:min(dim, opts) end

--- The highest element; NaN if there is one.
---
---     local t = gpu.tensor {{1, -5}, {3, 4}}
---     print(t:max():item(), t:min(1), t:argmax(2), t:argmin())
---@param dim? integer|integer[]|gpu.ReduceOptions
---@param opts? gpu.ReduceOptions
---@return gpu.Tensor
function Tensor:max(dim, opts) end

--- The highest magnitude.
---@param dim? integer|integer[]|gpu.ReduceOptions
---@param opts? gpu.ReduceOptions
---@return gpu.Tensor
function Tensor:amax(dim, opts) end

--- The sum of magnitudes.
---@param dim? integer|integer[]|gpu.ReduceOptions
---@param opts? gpu.ReduceOptions
---@return gpu.Tensor
function Tensor:norm1(dim, opts) end

--- The square root of the sum of squares.
---
---     local x = gpu.tensor {3, -4}
---     print(x:norm2():item(), x:norm1():item(), x:amax():item())
---@param dim? integer|integer[]|gpu.ReduceOptions
---@param opts? gpu.ReduceOptions
---@return gpu.Tensor
function Tensor:norm2(dim, opts) end

--- The sample variance; with `correction = 0`, the population's.
---@param dim? integer|integer[]|gpu.ReduceOptions
---@param opts? gpu.ReduceOptions
---@return gpu.Tensor
function Tensor:var(dim, opts) end

--- The index, from 1, of the first NaN or else of the first highest element.
--- With no `dim`, it counts in row-major order.
---@param dim? integer|gpu.ReduceOptions
---@param opts? gpu.ReduceOptions
---@return gpu.Tensor
function Tensor:argmax(dim, opts) end

--- As `argmax`, for the first NaN or else the first lowest element.
---@param dim? integer|gpu.ReduceOptions
---@param opts? gpu.ReduceOptions
---@return gpu.Tensor
function Tensor:argmin(dim, opts) end
