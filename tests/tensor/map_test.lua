local support = require "support"

local equal = support.assert_equal
local NAN, INF = 0 / 0, math.huge

local function assert_near(got, want, rtol)
  gpu.assert_close(got, gpu.approx(want, {rtol = rtol, atol = 0}))
end

local function of(dtype, values)
  return gpu.tensor(values, {dtype = dtype})
end

describe("elementwise ops", function()
  local A, B = {-7.5, -2, 0.25, 3, 9}, {2, -3, 0.5, 3, -4}
  for name, op in pairs {
    add = function(a, b) return a + b end,
    sub = function(a, b) return a - b end,
    mul = function(a, b) return a * b end,
    div = function(a, b) return a / b end,
    floor_div = function(a, b) return a // b end,
    mod = function(a, b) return a % b end,
    pow = function(a, b) return a ^ b end,
    neg = function(a) return -a end,
  } do
    it(name .. " agrees with Lua, on tensors and on numbers", function()
      local both, left, right = {}, {}, {}
      for i = 1, #A do
        both[i], left[i], right[i] = op(A[i], B[i]), op(A[i], 2), op(2, B[i])
      end
      assert_near(op(of("f64", A), of("f64", B)), both, 1e-15)
      assert_near(op(of("f64", A), 2), left, 1e-15)
      if name ~= "neg" then
        assert_near(op(2, of("f64", B)), right, 1e-15)
      end
    end)
  end

  for _, dtype in ipairs {"f16", "bf16", "f32", "f64"} do
    it("functions are right to the last bits of " .. dtype, function()
      local x, close = of(dtype, {0.5, 4}), 4 * gpu.dtype_info(dtype).epsilon
      assert_near(x:exp(), {math.exp(0.5), math.exp(4)}, close)
      assert_near(x:log(), {math.log(0.5), math.log(4)}, close)
      assert_near(x:sqrt(), {math.sqrt(0.5), 2}, close)
      assert_near(x:tanh(), {0.46211715726000974, 0.999329299739067}, close)
    end)
  end

  it("broadcast as NumPy's do", function()
    equal((gpu.tensor {{10}, {20}} + gpu.tensor {1, 2, 3}):totable(), {{11, 12, 13}, {21, 22, 23}})
    equal((gpu.empty {0, 1} + gpu.ones {3}).shape, {0, 3})
  end)

  it("compare, select and clamp, and keep NaN", function()
    local x = gpu.tensor {-2, 0, 5, NAN}
    equal(x:gt(0):totable(), {false, false, true, false})
    equal(x:ne(x):totable(), x:isnan():totable())
    equal(gpu.where(x:le(0), x:abs(), 1):totable(), {2, 0, 1, 1})
    gpu.assert_close(x:clamp(-1, 1), {-1, 0, 1, NAN})
  end)

  it("compare an integer with a number that its dtype cannot hold", function()
    equal(of("u8", {0, 255}):lt(0.5):totable(), {true, false})
    equal(of("u8", {0, 255}):gt(-1):totable(), {true, true})
  end)

  it("reach every element of a long vector at any alignment, and no other", function()
    for _, dtype in ipairs {"u8", "f32"} do
      for _, first in ipairs {1, 2, 17} do
        local n, t = 70001, gpu.zeros({70100}, {dtype = dtype})
        local part = t:narrow(1, first, n):fill(1)
        equal({t:sum():item(), (part + part):eq(2):sum():item()}, {n, n})
      end
    end
  end)
end)

describe("integers", function()
  it("floor their quotients, and give 0 for a divisor of 0", function()
    local a, b = of("i32", {7, -7, 7, 7, -2147483648}), of("i32", {2, 2, -2, 0, -1})
    equal((a // b):totable(), {3, -4, -4, 0, -2147483648})
    equal((a % b):totable(), {1, 1, -1, 0, 0})
    equal({(a / b).dtype, (a / b)[1], (a / b)[4]}, {"f64", 3.5, INF})
  end)

  it("wrap", function()
    equal((of("i8", {127, -128}) + 1):totable(), {-128, -127})
    equal((of("u16", {65535}) * 65535):totable(), {1})
    equal((-of("i64", {math.mininteger})):totable(), {math.mininteger})
  end)

  it("come from floats by truncating and saturating, with NaN as 0", function()
    local x = gpu.tensor {-1.9, 1.9, 1e30, -INF, NAN}
    equal(x:to("i8"):totable(), {-1, 1, 127, -128, 0})
    equal(x:to("u32"):totable(), {0, 1, 4294967295, 0, 0})
    equal(x:to("i64"):totable(), {-1, 1, math.maxinteger, math.mininteger, 0})
    equal(x:to("bool"):totable(), {true, true, true, true, true})
  end)
end)

describe("the GPU", function()
  support.needs_gpu()

  local SAMPLES = {0, -0.0, 1, -1, 0.5, -2.5, 127, 128, 255.5, 2049, 65520, -1e19, 2 ^ 63, 1e-40, INF, NAN}
  for _, from in ipairs {"f16", "bf16", "f32", "f64", "i8", "i64", "u64", "bool"} do
    it("casts " .. from .. " to every dtype as the CPU does", function()
      local here = gpu.tensor(SAMPLES, {dtype = "f64", device = "cpu"}):to(from)
      local there = here:to(gpu.device())
      for _, to in ipairs(gpu.dtypes) do
        local got, want = there:to(to):to("cpu"), here:to(to)
        equal({to, (got:eq(want) + got:isnan() * want:isnan()):sum():item()}, {to, #SAMPLES})
      end
    end)
  end

  it("reaches past element 2^32", function()
    local t <close> = gpu.ones({2 ^ 32 + 100}, {dtype = "u8"})
    t[-1] = 5
    local sum <close> = t + t
    equal({sum[-1], sum[-2], sum:sum():item(), sum:argmax():item()}, {10, 2, 2 * (#t + 4), #t})
  end)
end)
