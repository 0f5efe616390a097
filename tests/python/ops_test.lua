-- Ops against NumPy. A case is an expression in Lua and one in Python, on the same operands.
local python = require "python.python"
local support = require "support"

--- A GPU compiles a kernel for each op and dtype, so it gets only the first two.
local function dtypes(...)
  return gpu.device() == "cpu" and {...} or {table.unpack({...}, 1, 2)}
end

local FLOATS = dtypes("f32", "f16", "f64")
local NUMBERS = dtypes("f32", "i8", "f16", "f64", "u8", "i32", "i64")

before_each(function()
  python.needs_packages()
  gpu.seed(1)
end)

--- Integers use their whole range, so that arithmetic wraps.
local function random(shape, dtype)
  local info = gpu.dtype_info(dtype)
  if info.kind == "float" then
    return gpu.randn(shape, {dtype = dtype})
  end
  return gpu.randint(math.mininteger, math.maxinteger, shape):to(dtype)
end

--- How large the partial sums that get rounded to the dtype may be, all told. f16 is summed in f32.
local function sum_scale(dtype)
  return dtype == "f16" and 1 or 100
end

local Cases = {}
Cases.__index = Cases

--- `roundings` is the relative error allowed, in units of the result's epsilon; none unless given. With a
--- `scale`, as much again of that is allowed.
function Cases:add(operands, lua, numpy, roundings, scale)
  table.insert(self,
    {operands = operands, lua = lua, numpy = numpy or lua, roundings = roundings, scale = scale})
end

local function compare(case, want)
  local names = setmetatable(case.operands, {__index = _G})
  local got = assert(load("return " .. case.lua, case.lua, "t", names))()
  support.assert_equal(got.shape, want.shape)
  local info = gpu.dtype_info(got.dtype)
  if info.kind ~= "float" then
    support.assert_equal({got.dtype, got:totable()}, {want.dtype, want:totable()})
  elseif not case.roundings then
    support.assert_equal(got.dtype, want.dtype)
    gpu.assert_close(got, gpu.approx(want, {rtol = 0, atol = 0}))
  else
    local rtol = case.roundings * info.epsilon
    gpu.assert_close(got, gpu.approx(want, {rtol = rtol, atol = rtol * (case.scale or info.tiny)}))
  end
end

--- Lets `build` add cases, has one run of Python work them all out, and compares.
local function agree(build)
  local cases = setmetatable({}, Cases)
  build(cases)
  local answers = python.evaluate(cases)
  for i, case in ipairs(cases) do
    local ok, why = pcall(compare, case, answers[i])
    assert(ok, ("%s, with a of %s: %s"):format(case.lua, case.operands.a.dtype, why))
  end
end

it("arithmetic and comparisons, with broadcasting", function()
  agree(function(cases)
    for _, dtype in ipairs(NUMBERS) do
      local operands = {a = random({7, 1, 5}, dtype):permute {3, 2, 1}, b = random({6, 1}, dtype)}
      for _, expression in ipairs {"a + b", "a - b", "a * b", "a % b", "-a"} do
        cases:add(operands, expression)
      end
      cases:add(operands, "a:abs()", "abs(a)")
      cases:add(operands, "gpu.where(a:lt(b), a, b)", "np.where(a < b, a, b)")
      cases:add(operands, "a:clamp(0, 1)", "a.clip(0, 1)")
      cases:add(operands, dtype:match("^f") and "a / b" or "a // b")
    end
  end)
end)

it("functions of floats, where they are defined and where they are not", function()
  agree(function(cases)
    for _, dtype in ipairs(FLOATS) do
      local operands = {a = random({100}, dtype), b = random({100}, dtype)}
      operands.a:narrow(1, 1, 4):copy {0, math.huge, -math.huge, 0 / 0}
      for _, name in ipairs {"exp", "log", "sqrt", "tanh"} do
        cases:add(operands, ("a:%s()"):format(name), ("np.%s(wide(a)).astype(a.dtype)"):format(name), 8)
      end
      cases:add(operands, "a:abs() ^ b", "(abs(wide(a)) ** b).astype(a.dtype)", 8)
      cases:add(operands, "a:isnan()", "np.isnan(a)")
      cases:add(operands, "a:maximum(b)", "np.maximum(a, b)")
    end
  end)
end)

it("casts, wherever NumPy defines them", function()
  local CODES = {f16 = "f2", f32 = "f4", f64 = "f8", i8 = "i1", u8 = "u1", i32 = "i4", i64 = "i8", bool = "?"}
  agree(function(cases)
    for _, from in ipairs(NUMBERS) do
      for to, code in pairs(CODES) do
        local bounded = from:match("^f") and not to:match("^f")
        local a = bounded and gpu.empty({60}, {dtype = from}):uniform(to == "u8" and 0 or -100, 100)
        cases:add({a = a or random({60}, from)}, ("a:to('%s')"):format(to), ("a.astype('%s')"):format(code))
      end
    end
  end)
end)

it("reductions, of everything and along a dimension", function()
  agree(function(cases)
    for _, dtype in ipairs(NUMBERS) do
      local operands, float = {a = random({9, 6, 40}, dtype):permute {2, 1, 3}}, dtype:match("^f")
      for dim, axis in pairs {[""] = "None", ["2"] = "1"} do
        local function add(name, numpy, ...)
          cases:add(operands, ("a:%s(%s)"):format(name, dim), numpy:format(axis), ...)
        end
        add("max", "a.max(%s)")
        add("argmax", "a.argmax(%s) + 1")
        if float then
          -- The roundings of a sum in order grow as the root of its 2160 terms.
          add("sum", "wide(a).sum(%s)", dtype == "f16" and 4 or 47, sum_scale(dtype))
          add("var", "wide(a).var(%s, ddof=1)", 16)
          add("norm2", "np.sqrt((wide(a) ** 2).sum(%s))", 8)
        else
          add("sum", "a.sum(%s)")
        end
      end
    end
  end)
end)

it("gemm and gemv", function()
  agree(function(cases)
    for _, dtype in ipairs(FLOATS) do
      local a, x = random({37, 45}, dtype), random({45}, dtype)
      local batch = {a = random({3, 45, 20}, dtype):permute {1, 3, 2}, b = a:t()}
      cases:add(batch, "gpu.gemm(a, b)", "wide(a) @ wide(b)", 2, sum_scale(dtype))
      cases:add({a = a, x = x}, "gpu.gemv(a, x)", "wide(a) @ wide(x)", 2, sum_scale(dtype))
      cases:add({a = a, x = a:select(2, 3), y = x},
        "gpu.gemv(a:t(), x, {out = y:clone(), alpha = 0.5, beta = -2})",
        "0.5 * wide(a).T @ wide(x) - 2 * wide(y)", 2, sum_scale(dtype))
    end
    cases:add({a = random({9, 70}, "i8"), b = random({70, 11}, "i8")}, "gpu.gemm(a, b)", "a.astype('i4') @ b")
  end)
end)

it("convolution, with seeded strides, paddings, dilations and groups", function()
  math.randomseed(1)
  agree(function(cases)
    for i = 0, 23 do
      local axes, dtype, groups = i % 3 + 1, ({"f16", "f32", "f64", "i8"})[i % 4 + 1], math.random(3)
      local channels, filters = math.random(3), math.random(3) * groups
      local x_shape, w_shape = {2, channels * groups}, {filters, channels}
      local stride, padding, dilation = {}, {}, {}
      for axis = 1, axes do
        x_shape[axis + 2], w_shape[axis + 2] = math.random(5, 8), math.random(3)
        stride[axis], dilation[axis] = math.random(2), math.random(2)
        padding[axis] = ("{%d, %d}"):format(math.random(0, 2), math.random(0, 2))
      end
      local options = ("stride = {%s}, padding = {%s}, dilation = {%s}, groups = %d"):format(
        table.concat(stride, ", "), table.concat(padding, ", "), table.concat(dilation, ", "), groups)
      local x, bias = random(x_shape, dtype), random({filters}, dtype):to(dtype == "i8" and "i32" or dtype)
      cases:add({a = i < 12 and x or x:channels_last(), w = random(w_shape, dtype), bias = bias},
        ("gpu.conv%dd(a, w, {bias = bias, %s})"):format(axes, options),
        ("conv(a, w, bias, %s)%s"):format(options:gsub("[{}]", {["{"] = "[", ["}"] = "]"}),
          dtype == "i8" and ".astype('i4')" or ""), 2, sum_scale(dtype))
    end
  end)
end)
