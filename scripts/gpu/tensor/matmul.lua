--- The matrix product of any rank, as one call of gemm.
local arguments = require "gpu.tensor.arguments"
local format = require "gpu.format"
local native = require "gpu.native"
local options = require "gpu.options"

---@class gpu.MatmulOptions
---@field impl? string|gpu.Impl one of gemm's implementations; "auto" unless given
---@field precision? "ieee"|"tf32"|"split" as for `gpu.gemm`
---@field out_dtype? gpu.DType as for `gpu.gemm`

local RULES = {impl = {}, precision = {}, out_dtype = {}} -- gemm checks their values

local function refuse(a, b, why)
  options.fail("matmul: a is %s and b is %s: %s", format.shape(a.shape), format.shape(b.shape), why)
end

--- The sizes before the last two, broadcast; nil if they do not agree.
local function batch_of(left, right)
  local batch, rank = {}, math.max(#left, #right)
  for d = 1, rank - 2 do
    local one, other = rawget(left, d + #left - rank) or 1, rawget(right, d + #right - rank) or 1
    if one ~= other and one ~= 1 and other ~= 1 then
      return nil
    end
    batch[d] = one == 1 and other or one
  end
  return batch
end

--- How many matrices a shape holds, given that its last `own` sizes are not the batch's.
local function count_of(shape, own)
  local count = 1
  for d = 1, #shape - own do
    count = count * shape[d]
  end
  return count
end

local function extended(batch, ...)
  local shape = {table.unpack(batch)}
  for i = 1, select("#", ...) do
    shape[#shape + 1] = select(i, ...)
  end
  return shape
end

--- An operand as gemm takes it. It is copied only if one stride cannot step through its batch.
local function as_batch(t, batch, rows, columns)
  return t:expand(extended(batch, rows, columns)):reshape {count_of(batch, 0), rows, columns}
end

--- The matrix product, as NumPy's and PyTorch's `@`. The last two dimensions are matrices, and those before
--- them broadcast. A vector is a row on the left or a column on the right, and the result lacks that
--- dimension. The dtypes are those of `gpu.gemm`. An operand is copied first if one stride cannot describe
--- its batch.
---
---     local q, k = gpu.randn {2, 4, 16, 8}, gpu.randn {2, 1, 16, 8}
---     print(gpu.matmul(q, k:t()).shape, gpu.matmul(q, gpu.ones {8}).shape)
---@param a gpu.Tensor
---@param b gpu.Tensor
---@param opts? gpu.MatmulOptions
---@return gpu.Tensor
return function(a, b, opts)
  local a_rank, b_rank = #arguments.tensor("matmul", "a", a), #arguments.tensor("matmul", "b", b)
  opts = options.check("matmul", opts, RULES)
  if a_rank == 0 or b_rank == 0 then
    refuse(a, b, "each needs a dimension; * multiplies by a scalar")
  end
  local left, right = a_rank == 1 and a:unsqueeze(1) or a, b_rank == 1 and b:unsqueeze(2) or b
  local m, k = table.unpack(left.shape, #left.shape - 1)
  local inner, n = table.unpack(right.shape, #right.shape - 1)
  local batch = batch_of(left.shape, right.shape)
  if k ~= inner or not batch then
    refuse(a, b, k ~= inner and "inner sizes differ" or "batch sizes do not broadcast")
  end
  local product
  if count_of(right.shape, 2) == 1 then -- one tall product is faster than a batch
    product = native.gemm(left:reshape {count_of(left.shape, 1), k}, right:reshape {k, n}, opts)
  else
    product = native.gemm(as_batch(left, batch, m, k), as_batch(right, batch, k, n), opts)
  end
  return product:view(extended(batch, a_rank > 1 and m or nil, b_rank > 1 and n or nil))
end
