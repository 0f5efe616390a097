--- Seeded operands for the tests of indexing and sorting.
local data = {}

data.INDEX_DTYPES = {"i64", "i32", "u8", "i8", "i16", "u16", "u32", "u64"}

local SPECIALS = {0, -0.0, math.huge, -math.huge, 0 / 0, -(0 / 0), 1, -1}

--- Values over the dtype's whole range, a third of them ties. Floats include both zeros, NaN and infinities.
function data.keys(shape, dtype)
  local tied = gpu.rand(shape):lt(0.3)
  if gpu.dtype_info(dtype).kind ~= "float" then
    local any = gpu.randint(math.mininteger, math.maxinteger, shape)
    return gpu.where(tied, gpu.randint(-2, 2, shape), dtype == "bool" and any % 2 or any):to(dtype)
  end
  local specials = gpu.tensor(SPECIALS):index_select(1, gpu.randint(1, #SPECIALS, {tied:numel()}))
  return gpu.where(tied, specials:view(shape), gpu.randn(shape) * gpu.randn(shape):exp()):to(dtype)
end

--- Small integers, whose sums are exact in any order.
function data.small(shape, dtype)
  return gpu.randint(dtype == "bool" and 0 or -4, dtype == "bool" and 1 or 4, shape):to(dtype)
end

--- The same elements, in memory that is in another order and has gaps.
function data.strided(t)
  local shape, reversed, odd = {}, {}, {}
  for d, size in ipairs(t.shape) do
    shape[#t.shape + 1 - d], reversed[d], odd[d] = 2 * size + 1, #t.shape + 1 - d, {2, 2 * size + 1, 2}
  end
  return gpu.zeros(shape, {dtype = t.dtype, device = t.device}):permute(reversed)[odd]:copy(t)
end

return data
