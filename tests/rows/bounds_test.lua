-- The derived bounds of the ops along rows pass right kernels of any style, and fail planted faults.
local derive = require "gpu.reference.derive"
local support = require "support"

local of, equal = gpu.reference.of, support.assert_equal

local ROWS = {dim = 2, keepdim = true}

local DRAWS = {
  normal = gpu.randn,
  uniform = gpu.rand,
  constant = function(shape) return gpu.rand {shape[1], 1}:expand(shape):clone() end,
  periodic = function(shape) return (gpu.arange(1, shape[2]) % 7 + 1) * gpu.rand {shape[1], 1} end,
  integers = function(shape) return gpu.randint(-3, 3, shape, {dtype = "f32"}) end,
  offset = function(shape) return gpu.randn(shape) + 100 end,
  large = function(shape) return gpu.randn(shape) * 100 end,
  tiny = function(shape) return gpu.randn(shape) * 1e-6 end,
}

local function on_all_draws(shape, test)
  for name, draw in pairs(DRAWS) do
    gpu.seed(1)
    test(draw(shape), name)
  end
end

local fails = support.fails

local function passes(got, want, what)
  support.passes(got, want, what)
  assert(want.norm_bound, what .. " is unbounded")
end

local function f32(x)
  return (string.unpack("f", string.pack("f", x)))
end

local function through(dtype, t)
  return t:to(dtype):to("f32")
end

local function add(a, b)
  return a + b
end

local function multiply(a, b)
  return a * b
end

--- The scan of each row, an element at a time in f32.
local function serial_scan(x, merge)
  local rows = x:totable()
  for _, row in ipairs(rows) do
    for i = 2, #row do
      row[i] = f32(merge(row[i - 1], row[i]))
    end
  end
  return gpu.tensor(rows)
end

local function serial_sums(x)
  return serial_scan(x, add):narrow(2, x.shape[2], 1)
end

--- Hillis and Steele's scan.
local function log_step_scan(x, merge)
  local y, step, length = x:clone(), 1, x.shape[2]
  while step < length do
    local tail = y:narrow(2, step + 1, length - step)
    tail:copy(merge(tail, y:narrow(2, 1, length - step)))
    step = step * 2
  end
  return y
end

--- Scans blocks, and adds to each the serial sum of those before it.
local function blocked_scan(x, block)
  local y = log_step_scan(x:view {-1, block}, add):view {#x, -1, block}
  local totals, later = serial_scan(y:select(3, block), add), y:narrow(2, 2, y.shape[2] - 1)
  later:copy(later + totals:narrow(2, 1, later.shape[2]):reshape {#x, -1, 1})
  return y:view(x.shape)
end

--- One pass, in which the sum is scaled whenever the maximum rises. Gives both, as columns.
local function online(x)
  local tops, sums = {}, {}
  for i, row in ipairs(x:totable()) do
    local top, sum = -math.huge, 0
    for _, value in ipairs(row) do
      if value > top then
        sum, top = f32(sum * f32(math.exp(f32(top - value)))), value
      end
      sum = f32(sum + f32(math.exp(f32(value - top))))
    end
    tops[i], sums[i] = {top}, {sum}
  end
  return gpu.tensor(tops), gpu.tensor(sums)
end

before_each(function() gpu.seed(1) end)

describe("softmax's bound", function()
  it("allows online, serial and fast kernels", function()
    on_all_draws({2, 5000}, function(x, draw)
      local want, top, sum = of(x.softmax, x), online(x)
      local fast = 2 ^ (x * 1.442695041 - top * 1.442695041)
      fast = gpu.where(fast:lt(2 ^ -126), 0, fast)
      passes((x - top):exp() * (1 / sum), want, "online, " .. draw)
      passes(fast / serial_sums(fast), want, "fast and serial, " .. draw)
      passes((x - (top + sum:log())):exp(), want, "by logsumexp, " .. draw)
      passes(x - (top + sum:log()), of(x.log_softmax, x), "log_softmax, " .. draw)
      passes(top + sum:log(), of(x.logsumexp, x, ROWS), "logsumexp, " .. draw)
    end)
  end)

  it("refuses an exp in f16, and a sum of 50257 without its last term", function()
    local x = gpu.randn {16, 50257}
    local want, top = of(x.softmax, x), x:max(ROWS)
    local weights = (x - top):exp()
    local short = weights:narrow(2, 1, 50256):sum(ROWS)
    fails(through("f16", weights) / weights:sum(ROWS), want, "f16")
    fails(weights / short, want, "a short sum")
  end)

  it("refuses logarithms of a sum without its last term", function()
    local x = gpu.randn {4, 1000}
    local short = x:narrow(2, 1, 999):logsumexp(ROWS)
    fails(x - short, of(x.log_softmax, x), "log_softmax")
    fails(short, of(x.logsumexp, x, ROWS), "logsumexp")
  end)

  it("is exactly 0 under a mask, and keeps infinite sums", function()
    local x = gpu.tensor {{1, -math.huge}, {-math.huge, -math.huge}, {math.huge, 0}}
    equal(of(x.softmax, x).bound[{1, 2}], 0)
    equal(of(x.logsumexp, x).value:totable(), {1, -math.huge, math.huge})
  end)
end)

describe("a norm's bound", function()
  it("allows serial sums, and a scale and shift that are folded into w and b", function()
    on_all_draws({4, 1000}, function(x, draw)
      local w, b, mean = gpu.randn {1000}, gpu.randn {1000}, serial_sums(x) * 0.001
      local scale = (serial_sums((x - mean) ^ 2) * 0.001 + 1e-5) ^ -0.5
      local want = of(x.layer_norm, x, w, b)
      passes((x - mean) * scale * w + b, want, "serial, " .. draw)
      passes(x * (scale * w) + (b - mean * (scale * w)), want, "folded, " .. draw)
      passes(x * (serial_sums(x * x) * 0.001 + 1e-5) ^ -0.5 * w, of(x.rms_norm, x, w), "rms, " .. draw)
    end)
  end)

  it("refuses a variance over n - 1, a lost eps, and 1% in bf16", function()
    local x = gpu.randn {4, 4096}
    fails((x - x:mean(ROWS)) / (x:var(ROWS) + 1e-5):sqrt(), of(x.layer_norm, x), "n - 1")
    fails(x:rms_norm(), of(x.rms_norm, x, nil, {eps = 1e-3}), "eps")
    x = x:to("bf16")
    fails((x:to("f32"):rms_norm() * 1.01):to("bf16"), of(x.rms_norm, x), "1%")
  end)
end)

describe("a scan's bound", function()
  it("allows one chain, log steps and blocks", function()
    for _, shape in ipairs {{8, 256}, {2, 8192}} do
      on_all_draws(shape, function(x, draw)
        local want = of(x.cumsum, x)
        passes(serial_scan(x, add), want, "serial, " .. draw)
        passes(log_step_scan(x, add), want, "log steps, " .. draw)
        passes(blocked_scan(x, 4), want, "blocks of 4, " .. draw)
        passes(blocked_scan(x, 128), want, "blocks of 128, " .. draw)
      end)
    end
  end)

  it("allows a sum that rises and falls again, terms below its ulp, and inexact terms", function()
    local x = gpu.rand {4, 8192} + 1
    x:narrow(2, 4097, 4096):copy(-x:narrow(2, 1, 4096))
    passes(serial_scan(x, add), of(x.cumsum, x), "there and back")
    x:copy(gpu.rand(x.shape) * 5e-8)[{{}, 1}] = 1
    passes(serial_scan(x, add), of(x.cumsum, x), "one large term")
    passes(serial_scan(x:softmax(), add), of(function(t) return t:softmax():cumsum() end, x), "of a softmax")
  end)

  it("refuses f16 inputs, bf16 sums, an exclusive scan and a late small term", function()
    local x = gpu.randn {2, 16384}
    local want, late = of(x.cumsum, x), x:clone()
    late[{1, 16000}] = late[{1, 16000}] + 0.1
    fails(through("f16", x):cumsum(), want, "f16")
    fails(x:cumsum() - x, want, "exclusive")
    fails(late:cumsum(), want, "late")
    x = x:to("bf16")
    fails(log_step_scan(x, add), of(x.cumsum, x), "bf16 sums")
  end)

  it("is exact on small integers, and warns where many terms could be missing", function()
    local d, model = {x = DRAWS.integers {1, 5000}}, {integers = true, exact = true}
    local want = derive.answers(function(data) return {y = data.x:cumsum()} end, d, {}, model).y
    equal(want.bound:max():item(), 0)
    equal(of(function(t) return t:gt(0):cumsum {dtype = "i32"} end, d.x).bound:max():item(), 0)
    support.assert_contains(of(d.x.cumsum, gpu.full({1 << 16}, 0.1)).blind, "cannot tell")
  end)

  it("counts only the terms that are not zero in sparse data", function()
    local d = {x = gpu.zeros {1, 1 << 14}}
    d.x:narrow(2, 1, 8):uniform()
    local function reference(data) return {y = data.x:cumsum()} end
    local dense = derive.answers(reference, d, {}).y
    local sparse = derive.answers(reference, d, {}, {sparse = true}).y
    passes(serial_scan(d.x, add), sparse, "sparse")
    assert(sparse.bound[{1, -1}] < dense.bound[{1, -1}] / 20)
  end)

  it("of products allows any order and underflow, and refuses f16", function()
    for name, x in pairs {
      near_one = gpu.randn {4, 1000} * 0.05 + 1, constant = DRAWS.constant {8, 1000} * 0.02 + 0.99,
      vanishing = gpu.randn {4, 1000},
    } do
      local want = of(x.cumprod, x)
      passes(serial_scan(x, multiply), want, "serial, " .. name)
      passes(log_step_scan(x, multiply), want, "log steps, " .. name)
      passes(serial_scan(x / 0.999, multiply), of(function(t) return (t / 0.999):cumprod() end, x), name)
      fails(through("f16", x):cumprod(), want, "f16, " .. name)
    end
    local dip = gpu.tensor {{1e-22, 1e-22, 1e30}}
    passes(serial_scan(dip, multiply), of(dip.cumprod, dip), "a dip")
  end)
end)

describe("in a reference, an op along rows", function()
  it("may write out, or work in place", function()
    local x = gpu.randn {3, 50}
    for _, name in ipairs {"softmax", "cumsum"} do
      local want = of(x[name], x, 1)
      local in_place = of(function(t) return t[name](t, 1, {out = t, impl = "no such"}) end, x)
      equal(in_place.value:totable(), want.value:totable())
      equal(in_place.bound:totable(), want.bound:totable())
    end
    passes(x:rms_norm(), of(function(t) return t:rms_norm(nil, {out = gpu.empty {3, 50}}) end, x), "rms_norm")
    gpu.assert_error(function() of(function(t) return t:softmax {out = x} end, x) end, "may write only")
  end)

  it("takes integers and a dtype", function()
    local x = gpu.randint(-99, 99, {3, 50}, {dtype = "i8"})
    equal(of(x.cumsum, x, {dtype = "i8"}).value:totable(), x:cumsum {dtype = "i8"}:totable())
    passes(x:cumsum {dtype = "f32"}, of(x.cumsum, x, {dtype = "f32"}), "f32")
    passes(x:softmax(), of(x.softmax, x), "softmax")
  end)

  it("names what is wrong with its arguments", function()
    local x = gpu.randn {3, 5}
    gpu.assert_error(function() of(x.softmax, x, 3) end, "softmax: dim is 3")
    gpu.assert_error(function() of(x.cumsum, x, {dtype = "f33"}) end, "f33")
    gpu.assert_error(function() of(x.cumsum, x, {out = gpu.empty {2, 3, 5}}) end, "out is 2x3x5")
    gpu.assert_error(function() of(x.layer_norm, x, x) end, "w is 3x5")
    gpu.assert_error(function() of(x.rms_norm, x, nil, 4) end, "options")
  end)
end)
