local native = require "gpu.native"
local support = require "support"
local tensors = require "gpu.check.tensors"

local NAN, INF = 0 / 0, math.huge
local DTYPES = {"f16", "bf16", "f32", "f64", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "bool"}

local function f64(values)
  return gpu.tensor(values, {dtype = "f64"})
end

describe("a tally", function()
  it("adds up what a check needs", function()
    local got, mask = gpu.tensor {4, 0, 9, 5}, gpu.empty({5}, {dtype = "bool"}):narrow(1, 2, 4)
    local found = native.tally(got, f64 {4, 4, 7, 0}, {bound = f64 {1}, rtol = 0.25, atol = 1, mask = mask})
    support.assert_equal(found, {
      wrong = 2, poisoned = 0, nan = 0, infinite = 0, zero = 1, worst = 4, excess = 3, ratio = 2.5,
      error_norm = math.sqrt(45), nan_answers = 0, answer_norm = 9, answer_sum = 15, product = 79,
      zero_excess = 3.25, finite_answers = 4, least = 0, greatest = 7,
    })
    support.assert_equal(mask:totable(), {false, true, false, true})
  end)

  it("reads every 16-bit float as a cast does", function()
    for _, dtype in ipairs {"f16", "bf16"} do
      local all = gpu.arange(0, 65535):to("u16"):bitcast(dtype)
      assert(native.tally(all, all:to("f64")).wrong == 0 and native.tally(all:to("f32"), all).wrong == 0)
    end
  end)

  it("reads the ends of every integer dtype", function()
    for i = 5, #DTYPES do
      local ends = f64({-INF, 1, INF}):to(DTYPES[i])
      assert(native.tally(ends, ends:to("f64")).wrong == 0, DTYPES[i])
    end
  end)

  it("takes Inf from just where a cast overflows", function()
    local inf = gpu.tensor({INF}, {dtype = "f16"})
    assert(native.tally(inf, f64 {65520}).wrong == 0 and native.tally(inf, f64 {65519.99}).wrong == 1)
    assert(native.tally(inf, f64 {65519}, {atol = 1}).wrong == 0)
    assert(native.tally(inf, f64 {64000}, {atol = INF}).wrong == 1)
  end)

  it("names the first of the worst elements in row-major order, whatever the strides", function()
    local got = gpu.zeros({300, 200}):t()
    got[{3, 1}], got[{2, 7}] = 5, 5
    assert(native.tally(got, f64(0)).worst == 307)
    got[{100, 1}], got[{99, 300}], got[{1, 1}] = NAN, NAN, INF
    assert(native.tally(got, f64(0)).worst == 99 * 300)
  end)

  it("counts changed bits and poison", function()
    assert(tensors.count_changes(gpu.tensor {0, NAN, 1, 2}, gpu.tensor {-0.0, NAN, 1, 3}) == 2)
    for _, dtype in ipairs(DTYPES) do
      local before = gpu.ones({50, 70}, {dtype = dtype})
      local t = before:clone()
      native.poison(t:narrow(2, 3, 2))
      support.assert_equal({tensors.count_changes(t:t(), before:t()), tensors.count_poisoned(t)}, {100, 100})
    end
    assert(tensors.count_poisoned(gpu.empty {0}) == 0)
  end)

  it("refuses operands that do not fit", function()
    local t, flags = gpu.ones {2, 2}, gpu.ones({2, 2}, {dtype = "bool"})
    for message, arguments in pairs {
      ["shape 3 does not broadcast to 2x2"] = {t, gpu.ones {3}},
      ["the bound must be f64, got f32"] = {t, t, {bound = t}},
      ["cannot compare the bits of f32 and bool"] = {t, flags, {bitwise = true}},
      ["the mask must be contiguous"] = {t, t, {mask = flags:t()}},
      ["out is 2, and the result is 2x2"] = {t, t, {mask = flags[1]}},
      ["overlaps the answer"] = {t, flags, {mask = flags}},
    } do
      gpu.assert_error(function() native.tally(table.unpack(arguments)) end, message)
    end
  end)

  it("is one kernel for all dtypes and strides, which does not spill", function()
    local launches = support.plan("sm_90a", function()
      for _, dtype in ipairs(DTYPES) do
        local t = gpu.empty({64, 64}, {dtype = dtype})
        gpu.assert_error(function() native.tally(t:t(), gpu.empty {64}) end, "has no values")
      end
    end)
    support.assert_no_spills(launches)
    for _, launch in ipairs(launches) do
      assert(launch.name == "tally" and launch.stack_bytes == 0)
    end
  end)
end)

describe("a tally on the GPU", function()
  support.needs_gpu()

  local SHAPE = {6, 70, 1500} -- more than one round of the grid
  local VIEWS = {
    whole = function(t) return t end,
    odd = function(t) return t:view({-1}):narrow(1, 2, 300001) end,
    single = function(t) return t[1][1]:narrow(1, 1, 1) end,
    transposed = function(t) return t:t() end,
    long_rows = function(t) return t:narrow(3, 3, 1111):narrow(2, 2, 33) end,
    short_rows = function(t) return t:narrow(3, 1, 3) end,
    broadcast = function(t) return t:narrow(2, 1, 1):expand(SHAPE) end,
  }

  --- A result with every kind of wrong element, its answer, and a bound, on the CPU.
  local function seeded(got_dtype, want_dtype)
    gpu.seed(1)
    local on_cpu = {dtype = "f64", device = "cpu"}
    local exact = gpu.randn(SHAPE, on_cpu) * 40
    exact[{1, 1, 2}], exact[{2, 5, 1}], exact[{2, 6, 1}] = NAN, INF, 1e5
    local got = exact + gpu.randn(SHAPE, on_cpu)
    got[{3, 9, 2}], got[{4, 9, 3}], got[{5, 2, {}}] = NAN, -INF, 0
    got = got:to(got_dtype)
    native.poison(got[6][7])
    return got, exact:to(want_dtype), gpu.rand(SHAPE, on_cpu)
  end

  local function tally(got, want, bound)
    local mask = gpu.empty(got.shape, {dtype = "bool", device = got.device})
    return native.tally(got, want, {bound = bound, rtol = 0.01, atol = 0.1, mask = mask}), mask:to("cpu")
  end

  local function assert_alike(what, on_gpu, on_cpu)
    local found, mask = tally(table.unpack(on_gpu))
    local expected, expected_mask = tally(table.unpack(on_cpu))
    for name, x in pairs(expected) do
      local y = found[name]
      local close = math.type(x) == "float" and math.abs(x - y) <= 1e-9 * math.abs(x)
      assert(x == y or close or x ~= x and y ~= y, ("%s: %s is %s, not %s"):format(what, name, y, x))
    end
    assert(tensors.count_changes(mask, expected_mask) == 0, what .. ": the masks differ")
  end

  for _, dtype in ipairs(DTYPES) do
    it("equals the CPU's for " .. dtype, function()
      for _, want_dtype in ipairs {dtype, "f64"} do
        local got, want, bound = seeded(dtype, want_dtype)
        local g, w, b = got:to(gpu.device()), want:to(gpu.device()), bound:to(gpu.device())
        for name, view in pairs(VIEWS) do
          local on_cpu = {view(got), view(want), view(bound)}
          assert_alike(name, {view(g), view(w), view(b)}, on_cpu)
          assert_alike(name .. ", other strides", {view(g), view(w):contiguous(), view(bound)}, on_cpu)
        end
        assert_alike("no bound", {g, w}, {got, want})
        -- Away from the NaNs, which hide the errors' norm and the largest excess.
        assert_alike("finite", {g[5], w[5], b[5]}, {got[5], want[5], bound[5]})
      end
    end)
  end

  it("gives the same bits every time", function()
    local got, want = gpu.randn {1 << 22}, gpu.randn {1 << 22}
    local first = native.tally(got, want)
    for _ = 1, 10 do
      support.assert_equal(native.tally(got, want), first)
    end
  end)
end)
