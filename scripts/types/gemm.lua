---@meta

---@class gpu.native
local native = {}

--- With i8, `alpha` and `beta` must be integers. "cublas" needs rows that start at multiples of 4 bytes in
--- i8, and of 16 in fp8. It takes fp8 from sm_89 on, and scales for rows or blocks from sm_90 and CUDA 12.9
--- on. With "split" it uses cuBLAS's own emulation, where the GPU and the release have one.
---@class gpu.GemmOptions
---@field out? gpu.Tensor where the result goes, with any strides; it must not overlap `a` or `b`
---@field alpha? number scales the product; 1 unless given
---@field beta? number scales what `out` held; 0 unless given, and then `out` is not read
---@field impl? string|gpu.Impl one of `gpu.impls`, or what `gpu.impl` returns; "auto" unless given
---@field precision? "ieee"|"split"|"tf32" how f32 or f64 may be multiplied; "ieee" unless given
---@field out_dtype? gpu.DType f32 for f16 or bf16 operands; bf16, f16 or f32 for fp8 ones; `out`'s if given
---@field scale_a? gpu.Tensor|number multiplies an fp8 `a`: f32, for the tensor, each row, or blocks of 128
---@field scale_b? gpu.Tensor|number multiplies an fp8 `b`: f32, for the tensor, each column, or blocks of 128

--- The matrix product (matmul) `alpha * a * b + beta * out`. Pass `a:t()` for a transpose. An operand with
--- three dimensions is a batch, and a single matrix serves the other operand's whole batch. f16 and bf16 are
--- summed in f32, i8 gives i32, and fp8 gives bf16.
---
--- A scale lies over its operand: each of its sizes is 1, or the operand's over 128 (rounded up), or along m
--- or n the operand's own. A vector has a value for each row of `a`, or each column of `b`.
---
---     local a, b = gpu.randn {64, 32}, gpu.randn {48, 32}
---     local c = gpu.gemm(a, b:t())
---     gpu.gemm(a, b:t(), {out = c, alpha = 2, beta = 1})
---     local rows = a:abs():max {dim = 2} / 448
---     gpu.gemm((a / rows:reshape {64, 1}):to "e4m3", b:to("e4m3"):t(), {scale_a = rows, out_dtype = "f32"})
---@param a gpu.Tensor m x k, of f16, bf16, f32, f64, i8, e4m3 or e5m2
---@param b gpu.Tensor k x n, of the same dtype, or with fp8 of either
---@param opts? gpu.GemmOptions
---@return gpu.Tensor out
function native.gemm(a, b, opts) end
