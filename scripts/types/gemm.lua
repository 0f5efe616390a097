---@meta

---@class gpu.native
local native = {}

---@class gpu.GemmOptions
---@field out? gpu.Tensor where the result goes, with any strides; it must not overlap `a` or `b`
---@field alpha? number scales the product; 1 unless given
---@field beta? number scales what `out` held; 0 unless given, and then `out` is not read
---@field impl? string|gpu.Impl one of `gpu.impls`, or what `gpu.impl` returns; "auto" unless given
---@field precision? "ieee"|"split"|"tf32" how f32 may be multiplied; "ieee" unless given

--- The matrix product (matmul) `alpha * a * b + beta * out`. Pass `a:t()` for a transpose. An operand with
--- three dimensions is a batch, and a single matrix serves the other operand's whole batch. f16 and bf16 are
--- summed in f32, and i8 gives i32.
---
---     local a, b = gpu.randn {64, 32}, gpu.randn {48, 32}
---     local c = gpu.gemm(a, b:t())
---     gpu.gemm(a, b:t(), {out = c, alpha = 2, beta = 1})
---@param a gpu.Tensor m x k, of f16, bf16, f32, f64 or i8
---@param b gpu.Tensor k x n, of the same dtype
---@param opts? gpu.GemmOptions
---@return gpu.Tensor out
function native.gemm(a, b, opts) end
