---@meta

---@class gpu.native
local native = {}

--- The parameters of "tuned" are `threads` (in a block), `lanes` (threads that share a stored row or column),
--- `lines` (how many of those a thread loads from), `packets` (its loads from each) and `splits` (blocks that
--- share a sum). "coalesced", "constant" and "shared" need a matrix that is stored by columns, and have the
--- parameters `threads` and `unroll`.
---@class gpu.GemvOptions
---@field out? gpu.Tensor where the result goes, with any stride; it must not overlap `a` or `x`
---@field alpha? number scales the product; 1 unless given
---@field beta? number scales what `out` held; 0 unless given, and then `out` is not read
---@field impl? string|gpu.Impl one of `gpu.impls`, or what `gpu.impl` returns; "auto" unless given

--- The product of a matrix and a vector, `alpha * a * x + beta * out`. Pass `a:t()` for a transpose.
--- f16 and bf16 are summed in f32.
---
---     print(gpu.gemv(gpu.tensor {{1, 2}, {3, 4}}, gpu.tensor {1, 1}))
---@param a gpu.Tensor m x n, of f16, bf16, f32 or f64
---@param x gpu.Tensor n elements, of the same dtype
---@param opts? gpu.GemvOptions
---@return gpu.Tensor out m elements
function native.gemv(a, x, opts) end
