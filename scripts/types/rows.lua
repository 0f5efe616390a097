---@meta

---@class gpu.Tensor
local Tensor = {}

--- In f32 on a GPU, an `exp` below 2^-126 becomes 0. The parameters of "tuned" are `lanes` (threads of a warp
--- that share a row), `groups` (of such lanes, on one row), `teams` (rows in a block) and `packets` (16-byte
--- loads for each thread).
---@class gpu.RowOptions
---@field dim? integer the dimension that rows run along; the last unless given
---@field out? gpu.Tensor where the result goes, with any strides. It may be the tensor itself
---@field impl? string|gpu.Impl one of `gpu.impls("rows")`, or what `gpu.impl` returns; "auto" unless given

---@class gpu.LogSumExpOptions: gpu.RowOptions
---@field keepdim? boolean keep the dimension, with size 1

---@class gpu.NormOptions: gpu.RowOptions
---@field eps? number what is added under the root; 1e-5 unless given

---@class gpu.ScanOptions: gpu.RowOptions
---@field dtype? gpu.DType that of the result, to which the tensor is cast first

--- `exp(x) / sum(exp(x))` along a dimension, the last unless given. Large values do not overflow, and -inf
--- gives 0. Integers give f64.
---
---     local x = gpu.tensor {{1, 2, 3}, {0, 0, -math.huge}}
---     print(x:softmax(2), x:log_softmax(2), x:logsumexp(2))
---@param dim? integer|gpu.RowOptions
---@param opts? gpu.RowOptions
---@return gpu.Tensor
function Tensor:softmax(dim, opts) end

--- The logarithm of `softmax`, which stays accurate where that underflows.
---@param dim? integer|gpu.RowOptions
---@param opts? gpu.RowOptions
---@return gpu.Tensor
function Tensor:log_softmax(dim, opts) end

--- `log(sum(exp(x)))` along a dimension, the last unless given, without overflow. No elements give -inf.
---@param dim? integer|gpu.LogSumExpOptions
---@param opts? gpu.LogSumExpOptions
---@return gpu.Tensor
function Tensor:logsumexp(dim, opts) end

--- `(x - mean) / sqrt(variance + eps) * w + b` along the last dimension, or `opts.dim`. The variance divides
--- by the length. Integers give f64.
---
---     local x, w = gpu.tensor {{1, 2, 3}, {2, 4, 9}}, gpu.full({3}, 2)
---     print(x:layer_norm(w, gpu.ones {3}), x:layer_norm(), x:rms_norm(w, {eps = 1e-6}))
---@param w? gpu.Tensor|gpu.NormOptions a vector as long as a row, of the result's dtype
---@param b? gpu.Tensor|gpu.NormOptions the same
---@param opts? gpu.NormOptions
---@return gpu.Tensor
function Tensor:layer_norm(w, b, opts) end

--- `x / sqrt(mean(x * x) + eps) * w` along the last dimension, or `opts.dim`. Integers give f64.
---@param w? gpu.Tensor|gpu.NormOptions a vector as long as a row, of the result's dtype
---@param opts? gpu.NormOptions
---@return gpu.Tensor
function Tensor:rms_norm(w, opts) end

--- The inclusive prefix sums along a dimension, the last unless given. f16 and bf16 are summed in f32.
--- Integers and bools give 64-bit integers, unless `dtype` says otherwise, and wrap.
---
---     local x = gpu.tensor {{1, 2, 3}, {4, 5, 6}}
---     print(x:cumsum(2), x:cumprod(1), x:gt(2):cumsum {dtype = "i32"})
---@param dim? integer|gpu.ScanOptions
---@param opts? gpu.ScanOptions
---@return gpu.Tensor
function Tensor:cumsum(dim, opts) end

--- The inclusive prefix products, with the dtypes of `cumsum`. A GPU multiplies as a tree, which can overflow
--- where a serial product would not.
---@param dim? integer|gpu.ScanOptions
---@param opts? gpu.ScanOptions
---@return gpu.Tensor
function Tensor:cumprod(dim, opts) end
