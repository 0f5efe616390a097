--- Seeded cases of the elementwise, shape and reduction ops. Each is an expression in Lua, one in NumPy and
--- one in PyTorch, on operands `a` and `b`.
local python = require "python.python"
local support = require "support"

local vocabulary = {}

local INF, NAN = math.huge, 0 / 0

--- A GPU compiles a kernel for each op and dtype, so it gets only the first.
local function dtypes(...)
  return gpu.device() == "cpu" and {...} or {(...)}
end

local function random(shape, dtype)
  if dtype == "bool" then
    return gpu.rand(shape):lt(0.5)
  elseif gpu.dtype_info(dtype).kind == "float" then
    return (gpu.randn(shape) * 3):to(dtype)
  end
  return gpu.randint(math.mininteger, math.maxinteger, shape):to(dtype)
end

--- A tensor of this shape whose strides are in reverse order, with gaps.
local function gapped(shape, dtype)
  local reversed = {}
  for d, size in ipairs(shape) do
    reversed[#shape + 1 - d] = size + 1
  end
  local t = random(reversed, dtype).T
  for d, size in ipairs(shape) do
    t = t:narrow(d, 2, size)
  end
  return t
end

--- A function that adds a case. `roundings` is the relative error allowed in floats; none unless given.
local function adder(cases, operands)
  return function(lua, numpy, torch, roundings, scale)
    table.insert(cases,
      {operands = operands, lua = lua, numpy = numpy, torch = torch, roundings = roundings, scale = scale})
  end
end

local SMOOTH = {
  sin = "np.sin(x)", cos = "np.cos(x)", erf = "erf(x)", exp2 = "np.exp2(x)", expm1 = "np.expm1(x)",
  log2 = "np.log2(x)", log1p = "np.log1p(x)", rsqrt = "1 / np.sqrt(x)", sigmoid = "1 / (1 + np.exp(-x))",
}

local function of_wide(formula)
  return ("(lambda x: %s)(a.astype('f8'))"):format(formula)
end

function vocabulary.functions(cases)
  for _, dtype in ipairs(dtypes("f32", "f16", "f64")) do
    local a = gapped({90}, dtype)
    a:narrow(1, 1, 13):copy {0, -0.0, 1, -1, 0.5, 1.5, 2.5, -2.5, 1e-4, -100, INF, -INF, NAN}
    for _, part in ipairs {a, a:narrow(1, 1, 0), a:select(1, 20)} do
      local add = adder(cases, {a = part})
      for name, formula in pairs(SMOOTH) do
        add(("a:%s()"):format(name), of_wide(formula), ("a.double().%s()"):format(name), 8)
      end
      for _, name in ipairs {"floor", "ceil", "round"} do
        add(("a:%s()"):format(name), ("np.%s(a)"):format(name), ("a.%s()"):format(name))
      end
      add("a:sign()", "np.nan_to_num(np.sign(a))", "a.sign()")
      add("a:relu()", "np.maximum(a, 0)", "a.relu()")
      add("a:silu()", of_wide "x / (1 + np.exp(-x))", "F.silu(a.double())", 8, 16)
    end
    -- The oracles' own 1 + erf and 1 + tanh cancel, and PyTorch's releases differ on infinities.
    local add = adder(cases, {a = a:narrow(1, 13, 78)})
    add("a:gelu()", of_wide "x / 2 * (1 + erf(x / 2 ** 0.5))", "F.gelu(a.double())", 8, 2)
    add("a:gelu {approximate = 'tanh'}",
      of_wide "x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x ** 3)))",
      "F.gelu(a.double(), approximate='tanh')", 8, 2)
  end
  for _, dtype in ipairs(dtypes("i8", "u8", "i64")) do
    local add = adder(cases, {a = gapped({5, 7}, dtype)})
    add("a:sign()", "np.sign(a)", "a.sign()")
    add("a:relu()", "np.maximum(a, 0)", "a.relu()")
    add("a:floor():ceil():round()", "a", "a")
    add("a:rsqrt()", of_wide "1 / np.sqrt(x)", "a.double().rsqrt()", 8)
  end
end

function vocabulary.bits(cases)
  local integers = dtypes("i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64")
  for _, dtype in ipairs {"bool", table.unpack(integers)} do
    local operands = {a = gapped({4, 1, 6}, dtype), b = random({5, 1}, dtype)}
    local add, in_torch = adder(cases, operands), not dtype:find("^u[136]")
    for lua, numpy in pairs {["a & b"] = "a & b", ["a | b"] = "a | b", ["a ~ b"] = "a ^ b", ["~a"] = "~a"} do
      add(lua, numpy, in_torch and numpy)
    end
    if dtype ~= "bool" then
      add("5 | a & 12", "5 | a & 12", in_torch and "5 | a & 12")
      local counts = gpu.arange(dtype:find("^i") and -2 or 0, 70, {dtype = dtype}):view {-1, 1, 1, 1}
      add = adder(cases, {a = operands.a, b = counts})
      add("a << b", "a << b", in_torch and "a << b")
      add("a >> b", "a >> b", in_torch and "a >> b")
    end
  end
end

--- Dimensions as Lua has them, and as Python does.
local DIMS = {
  ["{2, 3}"] = "(1, 2)", ["{1, 3}"] = "(0, 2)", ["{-1, 1}"] = "(3, 0)", ["{1, 2, 3, 4}"] = "(0, 1, 2, 3)",
  ["{2}"] = "(1,)",
}

local function add_reductions(add, is_float, dims, axes, keep)
  local function reduction(name, numpy, torch, ...)
    add(("a:%s {dim = %s, keepdim = %s}"):format(name, dims, keep),
      numpy:format(("axis=%s, keepdims=%s"):format(axes, keep)),
      torch and torch:format(("dim=%s, keepdim=%s"):format(axes, keep)), ...)
  end
  reduction("max", "a.max(%s)", "a.amax(%s)")
  reduction("min", "a.min(%s)", "a.amin(%s)")
  reduction("any", "a.any(%s)", "a.ne(0).any(%s)")
  reduction("all", "a.all(%s)", "a.ne(0).all(%s)")
  if not is_float then
    return reduction("sum", "a.sum(%s)", "a.sum(%s)")
  end
  reduction("sum", "wide(a).sum(%s)", "a.double().sum(%s)", 4, 100)
  reduction("mean", "wide(a).mean(%s)", "a.double().mean(%s)", 4, 10)
  reduction("var", "wide(a).var(%s, ddof=1)", "a.double().var(%s)", 16)
  reduction("amax", "abs(a).max(%s)", "a.abs().amax(%s)")
  reduction("norm1", "abs(wide(a)).sum(%s)", "a.double().abs().sum(%s)", 16)
  reduction("norm2", "np.sqrt((wide(a) ** 2).sum(%s))", "torch.linalg.vector_norm(a.double(), %s)", 16)
  reduction("prod", "wide(a).prod(%s)", nil, 64)
end

function vocabulary.reductions(cases)
  for _, dtype in ipairs(dtypes("f64", "f32", "i16", "bool")) do
    local is_float = gpu.dtype_info(dtype).kind == "float"
    for keep, a in pairs {True = random({3, 4, 2, 5}, dtype), False = gapped({3, 4, 2, 5}, dtype)} do
      a[{2, {}, {}, 3}] = 0
      for dims, axes in pairs(DIMS) do
        add_reductions(adder(cases, {a = a}), is_float, dims, axes, keep)
      end
    end
  end
  local ties = gpu.randint(0, 3, {6, 300}, {dtype = "f32"})
  ties[{2, {7, 9}}], ties[{3, {}}], ties[{4, {250, 251}}] = NAN, INF, -INF
  for _, a in ipairs {ties, ties.T, ties:narrow(1, 5, 2):to("i32"), gpu.ones {1, 1}} do
    local add = adder(cases, {a = a})
    add("a:argmin()", "a.argmin() + 1", "a.argmin() + 1")
    add("a:argmin(2)", "a.argmin(1) + 1", "a.argmin(1) + 1")
    add("a:all(1)", "a.all(0)", "a.all(0)")
  end
  local add = adder(cases, {a = gpu.empty {3, 0, 2}})
  add("a:any()", "a.any()", "a.any()")
  add("a:all(2)", "a.all(1)", "a.all(1)")
  add("a:sum({1, 2}, {keepdim = true})", "a.sum((0, 1), keepdims=True)", "a.sum((0, 1), keepdim=True)")
end

local function add_rearrangements(add)
  add("a:transpose(1, -1)", "a.swapaxes(0, -1)", "a.transpose(0, -1)")
  add("a.T", "a.T", "a.permute(2, 1, 0)")
  add("a:squeeze()", "a.squeeze()", "a.squeeze()")
  add("a:unsqueeze(2):unsqueeze(-1):squeeze {2}", "a[..., None]", "a.unsqueeze(1).unsqueeze(-1).squeeze(1)")
  add("a:flatten()", "a.ravel()", "a.flatten()")
  add("a:flatten(1, -2)", "a.reshape(a.shape[0] * a.shape[1], a.shape[2])", "a.flatten(0, -2)")
  add("a:flip(-1)", "np.flip(a, -1)", "a.flip(-1)")
  add("a:flip {1, 2}", "np.flip(a, (0, 1))", "a.flip(0, 1)")
  add("a:flip {1, 2, 3}", "np.flip(a)", "a.flip(0, 1, 2)")
  add("gpu.cat {a, b, a}", "np.concatenate([a, b, a])", "torch.cat([a, b, a])")
  add("gpu.cat({a:narrow(3, 1, 0), b, a}, -1)", "np.concatenate([b, a], -1)", "torch.cat([b, a], -1)")
  add("gpu.stack({a, b}, 2)", "np.stack([a, b], 1)", "torch.stack([a, b], 1)")
  add("gpu.stack({a}, -1)", "np.stack([a], -1)", "torch.stack([a], -1)")
  add("a:pad({1, 2, 0, 3}, {value = 1})", "np.pad(a, [(0, 0), (0, 3), (1, 2)], constant_values=1)",
    "F.pad(a, (1, 2, 0, 3), value=1)")
  add("a:pad {-1, 2}", "np.pad(a[..., 1:], [(0, 0), (0, 0), (0, 2)])", "F.pad(a, (-1, 2))")
  for _, k in ipairs {0, math.random(3), -math.random(3), 99} do
    add(("a:tril(%d)"):format(k), ("np.tril(a, %d)"):format(k), ("a.tril(%d)"):format(k))
    add(("a:triu(%d)"):format(k), ("np.triu(a, %d)"):format(k), ("a.triu(%d)"):format(k))
    add(("a:roll(%d)"):format(k), ("np.roll(a, %d)"):format(k), ("a.roll(%d)"):format(k))
    add(("a:roll({%d, 1}, {3, 1})"):format(k), ("np.roll(a, (%d, 1), (2, 0))"):format(k),
      ("a.roll((%d, 1), (2, 0))"):format(k))
  end
end

function vocabulary.shapes(cases)
  for _, dtype in ipairs(dtypes("f32", "f16", "i64", "bool")) do
    for _, shape in ipairs {{3, 4, 5}, {1, 1, 1}, {2, 0, 3}} do
      add_rearrangements(adder(cases, {a = gapped(shape, dtype), b = random(shape, dtype)}))
    end
  end
  local add = adder(cases, {a = gapped({2, 6, 7}, "f32")})
  for mode, numpy in pairs {reflect = "reflect", replicate = "edge", circular = "wrap"} do
    for _ = 1, 4 do
      local l, r, t, b = math.random(0, 6), math.random(0, 6), math.random(0, 5), math.random(0, 5)
      add(("a:pad({%d, %d, %d, %d}, '%s')"):format(l, r, t, b, mode),
        ("np.pad(a, [(0, 0), (%d, %d), (%d, %d)], '%s')"):format(t, b, l, r, numpy),
        ("F.pad(a, (%d, %d, %d, %d), '%s')"):format(l, r, t, b, mode))
    end
  end
  for _ = 1, 8 do
    local size, step = math.random(6), math.random(7)
    local numpy = ("np.lib.stride_tricks.sliding_window_view(a, %d, 1)[:, ::%d]"):format(size, step)
    add(("a:unfold(2, %d, %d)"):format(size, step), numpy, ("a.unfold(1, %d, %d)"):format(size, step))
    add(("a:unfold(2, %d, %d):max(-1)"):format(size, step), numpy .. ".max(-1)",
      ("a.unfold(1, %d, %d).amax(-1)"):format(size, step))
  end
end

local PRODUCTS = {
  {{5}, {5}}, {{5}, {5, 3}}, {{4, 5}, {5}}, {{4, 5}, {5, 3}}, {{5}, {2, 3, 5, 4}}, {{2, 3, 4, 5}, {5}},
  {{2, 3, 4, 5}, {5, 6}}, {{4, 5}, {2, 3, 5, 6}}, {{2, 1, 4, 5}, {3, 5, 6}}, {{2, 3, 4, 5}, {1, 1, 1, 5, 2}},
  {{2, 3, 2, 1, 1}, {2, 3, 2, 1, 1}}, {{2, 0, 4, 5}, {1, 5, 3}}, {{2, 4, 0}, {2, 0, 3}},
  {{1, 4, 5}, {0, 5, 3}},
}

function vocabulary.products(cases)
  for _, dtype in ipairs(dtypes("f32", "f16", "f64")) do
    for i, shapes in ipairs(PRODUCTS) do
      local operands = {a = (i % 2 == 0 and random or gapped)(shapes[1], dtype), b = gapped(shapes[2], dtype)}
      adder(cases, operands)("gpu.matmul(a, b)", "wide(a) @ wide(b)", "a.double() @ b.double()", 4, 50)
    end
    local add = adder(cases, {a = random({40}, dtype), b = random({8, 3}, dtype)})
    add("gpu.matmul(a:unfold(1, 8, 1), b)", "np.lib.stride_tricks.sliding_window_view(wide(a), 8) @ wide(b)",
      "a.double().unfold(0, 8, 1) @ b.double()", 4, 50)
  end
  adder(cases, {a = random({2, 1, 4, 8}, "i8"), b = random({3, 8, 4}, "i8")})("gpu.matmul(a, b)",
    "a.astype('i4') @ b", "a.int() @ b.int()")
end

local function compare(case, want)
  local names = setmetatable(case.operands, {__index = _G})
  local got = assert(load("return " .. case.lua, case.lua, "t", names))()
  local info = gpu.dtype_info(got.dtype)
  support.assert_equal(got.shape, want.shape)
  if not case.roundings then
    support.assert_equal(got.dtype, want.dtype)
  end
  if info.kind ~= "float" then
    return support.assert_equal(got:totable(), want:totable())
  end
  local rtol = (case.roundings or 0) * info.epsilon
  local atol = case.roundings and math.max(rtol * (case.scale or 0), info.tiny) or 0
  gpu.assert_close(got, gpu.approx(want, {rtol = rtol, atol = atol}))
end

--- Has one run of Python work out the cases of some groups, in "numpy" or in "torch", and compares.
---@param library string
---@param groups string[]
local function agree(library, groups)
  gpu.seed(1)
  math.randomseed(1)
  local all, cases = {}, {}
  for _, group in ipairs(groups) do
    vocabulary[group](all)
  end
  for _, case in ipairs(all) do
    cases[#cases + 1] = case[library] and case or nil
    if library == "torch" and case.torch then
      case.numpy = ("in_torch(%q, locals())"):format(case.torch)
    end
  end
  for i, want in ipairs(python.evaluate(cases)) do
    local a = cases[i].operands.a
    local ok, why = pcall(compare, cases[i], want)
    assert(ok, ("%s, with a of %s %s: %s"):format(cases[i].lua, a.shape, a.dtype, why))
  end
end

return agree
