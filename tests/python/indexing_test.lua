-- Indexing, sorting and attention against NumPy, and the same cases against PyTorch.
local data = require "index.data"
local python = require "python.python"
local support = require "support"

-- A GPU compiles kernels for each dtype, and tests/index has it meet the others.
local DTYPES = gpu.device() == "cpu" and {"f32", "i8", "f16", "f64", "u8", "i32", "i64", "bool"}
  or {"f32", "i8"}

local function sometimes_strided(t)
  return math.random(2) == 1 and data.strided(t) or t
end

local function random_shape(sizes)
  local shape = {}
  for d = 1, math.random(4) do
    shape[d] = sizes[math.random(#sizes)]
  end
  return shape, math.random(#shape)
end

local function no_larger(shape)
  local smaller = {}
  for d, size in ipairs(shape) do
    smaller[d] = math.random(3) == 1 and math.random(math.min(size, 1), size) or size
  end
  return smaller
end

local function add_indexing(add, dtype, index_dtype)
  local shape, dim = random_shape {1, 2, 3, 5, 7}
  local slots, index_shape = shape[dim], no_larger(shape)
  local function indices(of)
    return sometimes_strided(gpu.randint(1, slots, of):to(index_dtype))
  end
  local x, counts = sometimes_strided(data.keys(shape, dtype)), sometimes_strided(data.small(shape, dtype))
  local distinct = select(2, gpu.rand(index_shape):sort(dim)):to(index_dtype)
  local source = sometimes_strided(data.keys(shape, dtype))
  add(x:scatter(dim, distinct, source), "scatter(a, %d, i, s)", {a = x, i = distinct, s = source}, dim)

  index_shape[dim] = math.random(0, 9)
  local index, line = indices(index_shape), indices {index_shape[dim]}
  shape[dim] = index_shape[dim]
  local terms = sometimes_strided(data.small(shape, dtype))
  add(x:gather(dim, index), "gather(a, %d, i)", {a = x, i = index}, dim)
  add(x:index_select(dim, line), "index_select(a, %d, i)", {a = x, i = line}, dim)
  add(counts:scatter_add(dim, index, terms), "scatter_add(a, %d, i, s)",
    {a = counts, i = index, s = terms}, dim)
  add(counts:index_add(dim, line, terms), "index_add(a, %d, i, s)", {a = counts, i = line, s = terms}, dim)
  add(index:bincount(slots + 1), "bincount(a, %d)", {a = index}, slots + 1)
end

local function add_sorting(add, dtype, length)
  local shape, dim = random_shape(length > 100 and {1, 2} or {0, 1, 2, 3, 3, 5})
  shape[dim] = length
  local x, descending = sometimes_strided(data.keys(shape, dtype)), math.random(2) == 1
  local values, order = x:sort(dim, {descending = descending})
  add(order, "order(a, %d, %s)", {a = x}, dim, descending and "True" or "False")
  add(values, "gather(a, %d, i)", {a = x, i = order}, dim)
  if dtype ~= "bool" then -- PyTorch has no topk of those
    local k = math.random(0, length)
    local top, where = x:topk(k, dim)
    add(top, "top(a, %d, %d)", {a = x}, k, dim)
    add(top, "gather(a, %d, i)", {a = x, i = where}, dim)
  end
end

local function add_attention(add, i)
  local batch, shared, queries, keys = math.random(2), math.random(2), math.random(9), math.random(0, 12)
  local function operand(heads, length, channels)
    return sometimes_strided(gpu.randn({batch, heads, length, channels}, {dtype = "f64"}))
  end
  local channels = math.random(40)
  local q, k = operand(shared * math.random(3), queries, channels), operand(shared, keys, channels)
  local v = operand(shared, keys, ({1, 5, 150})[math.random(3)])
  local opts = {causal = i % 2 == 0, scale = i % 3 == 0 and 4 * math.random() - 2 or nil}
  opts.scale = opts.causal and opts.scale and math.abs(opts.scale) or opts.scale -- or PyTorch gives NaN
  add(gpu.attention(q, k, v, opts), "attention(a, k, v, %s, %s)", {a = q, k = k, v = v},
    opts.causal and "True" or "False", opts.scale and ("%.17g"):format(opts.scale) or "None").atol = 1e-13
end

local function agree_with(library)
  gpu.seed(1)
  math.randomseed(1)
  local cases = {}
  local function add(got, call, operands, ...)
    local expression = ("indexing.%s.%s"):format(library, call:format(...))
    cases[#cases + 1] = {got = got, numpy = expression, operands = operands}
    return cases[#cases]
  end
  for _, dtype in ipairs(DTYPES) do
    for _, index_dtype in ipairs(data.INDEX_DTYPES) do
      add_indexing(add, dtype, index_dtype)
    end
    for _, length in ipairs {0, 1, 2, 31, 300, 9000} do
      add_sorting(add, dtype, length)
    end
  end
  for i = 1, 24 do
    add_attention(add, i)
  end
  for i, want in ipairs(python.evaluate(cases)) do
    local case = cases[i]
    support.assert_equal({case.numpy, case.got.shape, case.got.dtype}, {case.numpy, want.shape, want.dtype})
    local ok, report = gpu.check(case.got, gpu.approx(want, {atol = case.atol or 0}))
    assert(ok, ("%s, with a of %s: %s"):format(case.numpy, case.operands.a.dtype, report))
  end
end

it("agrees with NumPy", function()
  python.needs_packages()
  agree_with("NumPy")
end)

it("agrees with PyTorch", function()
  python.needs_module("torch")
  agree_with("PyTorch")
end)
