---@meta

---@class gpu.Tensor
local Tensor = {}

--- The elements that `index` names along `dim`: with `dim` 2, `out[i][j] = t[i][index[i][j]]`. Indices count
--- from 1, and one out of range is an error.
---
---     local t = gpu.tensor {{1, 2, 3}, {4, 5, 6}}
---     print(t:gather(2, gpu.tensor({{3}, {1}}, {dtype = "i32"})))
---@param dim integer
---@param index gpu.Tensor of integers, with as many dimensions, and no larger except along `dim`
---@return gpu.Tensor out of the index's shape
function Tensor:gather(dim, index) end

--- The slices that `index` names along `dim`, such as the rows of an embedding.
---
---     print(gpu.eye(3):index_select(1, gpu.tensor({3, 1, 3}, {dtype = "i32"})))
---@param dim integer
---@param index gpu.Tensor a vector of integers, from 1
---@return gpu.Tensor
function Tensor:index_select(dim, index) end

--- A copy with `src` put where `index` says: with `dim` 2, `out[i][index[i][j]] = src[i][j]`. If several
--- elements go to one place, any of them may stay.
---
---     local t, index = gpu.zeros {2, 3}, gpu.tensor({{3}, {1}}, {dtype = "i32"})
---     print(t:scatter(2, index, 1), t:scatter_add(2, index, gpu.tensor {{5}, {7}}))
---@param dim integer
---@param index gpu.Tensor of integers from 1, with as many dimensions, and no larger except along `dim`
---@param src gpu.Operand of the same dtype, and at least as large as the index
---@return gpu.Tensor
function Tensor:scatter(dim, index, src) end

--- A copy with `src` added where `index` says, in any order. f16 and bf16 are summed in f32.
---@param dim integer
---@param index gpu.Tensor as for `scatter`
---@param src gpu.Operand
---@return gpu.Tensor
function Tensor:scatter_add(dim, index, src) end

--- A copy with slice i of `src` added to slice `index[i]`, in any order.
---
---     print(gpu.zeros {3, 2}:index_add(1, gpu.tensor({3, 1, 3}, {dtype = "i32"}), gpu.ones {3, 2}))
---@param dim integer
---@param index gpu.Tensor a vector of integers, from 1
---@param src gpu.Operand of the same dtype, with a slice for each index
---@return gpu.Tensor
function Tensor:index_add(dim, index, src) end

--- How often each of 1 to `n` occurs in a tensor of integers. Any other value is an error.
---
---     print(gpu.tensor({3, 1, 3}, {dtype = "u8"}):bincount(4))
---@param n integer
---@return gpu.Tensor counts `n` of them, in i64
function Tensor:bincount(n) end

---@class gpu.SortOptions
---@field descending? boolean the highest first

--- The elements in order along a dimension, and where each came from. Equal elements keep their order. NaN
--- ranks above every number.
---
---     print(gpu.tensor {3, 1, 2}:sort())
---@param dim? integer|gpu.SortOptions the last unless given
---@param opts? gpu.SortOptions
---@return gpu.Tensor values
---@return gpu.Tensor indices in i64, from 1
function Tensor:sort(dim, opts) end

---@class gpu.TopkOptions
---@field largest? boolean false takes the lowest; true unless given

--- The `k` highest elements along a dimension, the highest first, and where each came from. Of equal
--- elements the earliest come first. NaN ranks above every number.
---
---     print(gpu.tensor {3, 1, 2}:topk(2))
---@param k integer
---@param dim? integer|gpu.TopkOptions the last unless given
---@param opts? gpu.TopkOptions
---@return gpu.Tensor values
---@return gpu.Tensor indices in i64, from 1
function Tensor:topk(k, dim, opts) end
