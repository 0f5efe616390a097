-- Whether the values have the right distribution, in every implementation. The seeds are fixed, and each
-- limit is one that a perfect generator would miss about once in a million seeds.
local draws = require "draws"
local support = require "support"

local COUNT = 1 << 19
local KS_COUNT = 20000
local SIGMAS = 5

local function normal_cdf(x)
  local term, sum = x, x
  for k = 1, 80 do
    term = term * x * x / (2 * k + 1)
    sum = sum + term
  end
  return 0.5 + sum * math.exp(-x * x / 2) / math.sqrt(2 * math.pi)
end

-- Each is drawn with these parameters, and then standardised. `moments` are E x to E x^8.
local LAWS = {
  {
    kind = {"uniform", -2, 6},
    standard = function(x) return (x + 2) / 8 end,
    cdf = function(x) return x end,
    moments = {1 / 2, 1 / 3, 1 / 4, 1 / 5, 1 / 6, 1 / 7, 1 / 8, 1 / 9},
    tails = {0.001, 0.999},
  },
  {
    kind = {"normal", 3, 0.5},
    standard = function(x) return (x - 3) / 0.5 end,
    cdf = normal_cdf,
    moments = {0, 1, 0, 3, 0, 15, 0, 105},
    tails = {-3.7, -3, -0.001, 0.001, 3, 3.7},
  },
  {
    kind = {"exponential", 4},
    standard = function(x) return x * 4 end,
    cdf = function(x) return 1 - math.exp(-x) end,
    moments = {1, 2, 6, 24, 120, 720, 5040, 40320},
    tails = {1e-4, 1e-3, 7, 9},
  },
}

local function assert_mean(what, got, mean, variance, count)
  local sigmas = (got - mean) / math.sqrt(variance / count)
  assert(math.abs(sigmas) < SIGMAS, ("%s is %g, %.1f sigmas from %g"):format(what, got, sigmas, mean))
end

local function assert_share(what, mask, p)
  assert_mean("the share " .. what, mask:to("f64"):mean():item(), p, p * (1 - p), mask:numel())
end

local function kolmogorov_smirnov(values, cdf)
  table.sort(values)
  local distance = 0
  for i, x in ipairs(values) do
    local expected = cdf(x)
    distance = math.max(distance, i / #values - expected, expected - (i - 1) / #values)
  end
  return distance * math.sqrt(#values)
end

local function assert_law(x, law)
  local power = x
  for k = 1, 4 do
    local mean = law.moments[k]
    assert_mean("moment " .. k, power:mean():item(), mean, law.moments[2 * k] - mean ^ 2, COUNT)
    power = power * x
  end
  for _, edge in ipairs(law.tails) do
    assert_share("below " .. edge, x:lt(edge), law.cdf(edge))
  end
  local centred, variance = x - law.moments[1], law.moments[2] - law.moments[1] ^ 2
  for _, lag in ipairs {1, 2, 4} do
    local products = centred:narrow(1, 1, COUNT - lag) * centred:narrow(1, 1 + lag, COUNT - lag)
    assert_mean("the covariance at lag " .. lag, products:mean():item(), 0, variance ^ 2, COUNT)
  end
  local statistic = kolmogorov_smirnov(x:narrow(1, 1, KS_COUNT):totable(), law.cdf)
  assert(statistic < 2.7, "the Kolmogorov-Smirnov statistic is " .. statistic)
end

for _, impl in ipairs(gpu.impls("random")) do
  -- The statistics are worked out on the CPU, so that the draw is the only kernel to compile.
  local function sample(kind, dtype, count)
    local t <close> = gpu.empty({count or COUNT}, {dtype = dtype})
    local host = gpu.empty(t.shape, {dtype = dtype, device = "cpu"})
    return host:copy(draws.fill(t, kind, {impl = impl, seed = 2024}))
  end

  describe(impl, function()
    for _, law in ipairs(LAWS) do
      for _, dtype in ipairs {"f32", "f64"} do
        it(("%s in %s has the right moments, tails and distribution"):format(law.kind[1], dtype), function()
          assert_law(law.standard(sample(law.kind, dtype):to("f64")), law)
        end)
      end
    end

    for _, dtype in ipairs {"f16", "bf16"} do
      it("keeps uniforms in " .. dtype .. " below the upper bound", function()
        local x = sample({"uniform", 0, 1}, dtype, impl == "philox" and 1e7 or COUNT)
        support.assert_equal(x:max():item(), dtype == "f16" and 1 - 2 ^ -11 or 1 - 2 ^ -8)
        assert(x:min():item() >= 0)
        assert_mean("the mean", x:narrow(1, 1, COUNT):to("f64"):mean():item(), 1 / 2, 1 / 12, COUNT)
      end)
    end

    it("keeps uniforms inside bounds that the dtype cannot hold", function()
      for dtype, step in pairs {f16 = 2 ^ -10, bf16 = 2 ^ -7, f32 = 2 ^ -23} do
        local above = sample({"uniform", 1 + 0.25 * step, 1 + 3.75 * step}, dtype, 1000)
        support.assert_equal({above:min():item(), above:max():item()}, {1 + step, 1 + 3 * step})
        local below = sample({"uniform", -1 - 3 * step, -1}, dtype, 1000)
        support.assert_equal({below:min():item(), below:max():item()}, {-1 - 3 * step, -1 - step})
      end
      local x = sample({"uniform", 1, 1 + 2 ^ -51}, "f64", 1000)
      support.assert_equal({x:min():item(), x:max():item()}, {1, 1 + 2 ^ -52})
    end)

    it("draws uniforms over a range whose width overflows", function()
      for dtype, largest in pairs {f16 = 65504, f32 = 3.4e38, f64 = 1.7e308} do
        local x = sample({"uniform", -largest, largest}, dtype, 10000):to("f64") / largest
        assert_share("in the top quarter", x:gt(0.5), 1 / 4)
        assert_share("in the bottom quarter", x:lt(-0.5), 1 / 4)
      end
    end)

    it("draws Bernoulli's ones with probability p", function()
      for _, p in ipairs {0.001, 0.3, 0.999} do
        assert_share("of ones", sample({"bernoulli", p}, "bool"), p)
      end
      support.assert_equal(sample({"bernoulli", 0}, "f16"):max():item(), 0)
      support.assert_equal(sample({"bernoulli", 1}, "f16"):min():item(), 1)
    end)

    it("favours no u8 from 0 to 99", function()
      local counts = {}
      for _, value in ipairs(sample({"randint", 0, 99}, "u8"):totable()) do
        counts[value + 1] = (counts[value + 1] or 0) + 1
      end
      local chi_square = 0
      for _, count in ipairs(counts) do
        chi_square = chi_square + (count - COUNT / 100) ^ 2 / (COUNT / 100)
      end
      support.assert_equal(#counts, 100)
      assert(chi_square > 45 and chi_square < 181, "chi-square is " .. chi_square)
    end)

    it("includes both ends of a range of integers", function()
      for _, case in ipairs {
        {-128, 127, "i8"},
        {7, 7, "i32"},
        {-256, 256, "bf16"},
        {math.maxinteger - 2, math.maxinteger, "i64"},
        {math.mininteger, math.mininteger + 2, "i64"},
      } do
        local x = sample({"randint", case[1], case[2]}, case[3], 20000)
        support.assert_equal({x:min():item(), x:max():item()}, {case[1], case[2]})
      end
    end)

    if impl ~= "thrust" then
      -- With too few words, these ranges would give a multiple of 3 half of the time.
      it("favours no integers in ranges near 2^32 and 2^64", function()
        assert_share("of multiples of 3", (sample({"randint", 0, (3 << 30) - 1}, "i64") % 3):eq(0), 1 / 3)
        local wide = sample({"randint", math.mininteger, (1 << 62) - 1}, "i64")
        assert_share("of multiples of 3", (wide % 3):eq(math.mininteger % 3), 1 / 3)
        assert_share("below 0", wide:lt(0), 2 / 3)
        assert_share("below 0", sample({"randint", math.mininteger, math.maxinteger}, "i64"):lt(0), 1 / 2)
      end)
    end
  end)
end

describe("randint", function()
  it("draws the same integers in every dtype", function()
    local want = gpu.randint(0, 100, {101}, {generator = gpu.generator(1)})
    support.assert_equal(want.dtype, "i64")
    for _, dtypes in ipairs {draws.INTEGERS, draws.FLOATS} do
      for _, dtype in ipairs(dtypes) do
        local got = gpu.randint(0, 100, {101}, {dtype = dtype, generator = gpu.generator(1)})
        support.assert_equal(got:totable(), want:totable())
      end
    end
  end)

  it("takes u64 bounds from 2^63 up as Lua's negative integers", function()
    for _, value in ipairs(gpu.randint(-3, -1, {50}, {dtype = "u64"}):totable()) do
      assert(value >= -3 and value <= -1)
    end
  end)
end)
