local derive = require "gpu.reference.derive"
local support = require "support"

local of, equal, contains = gpu.reference.of, support.assert_equal, support.assert_contains

local ROWS = {dim = 2, keepdim = true}

local DRAWS = {
  normal = function(shape) return gpu.randn(shape) end,
  uniform = function(shape) return gpu.rand(shape) end,
  constant = function(shape) return gpu.rand {shape[1], 1}:expand(shape):clone() end,
  integers = function(shape) return gpu.randint(-3, 3, shape, {dtype = "f32"}) end,
  offset = function(shape) return gpu.randn(shape) + 100 end,
  large = function(shape) return gpu.randn(shape) * 100 end,
  tiny = function(shape) return gpu.randn(shape) * 1e-6 end,
}

--- Calls `test(draw, name)` for each kind of data, on `seeds` seeds.
local function on_all_draws(seeds, test)
  for name, draw in pairs(DRAWS) do
    for seed = 1, seeds do
      gpu.seed(seed)
      test(draw, name .. " data, seed " .. seed)
    end
  end
end

local passes, fails = support.passes, support.fails

local function f32(x)
  return (string.unpack("f", string.pack("f", x)))
end

--- The sum of each row, added one term at a time in f32, as a column.
local function serial_sums(x)
  local sums = {}
  for i, row in ipairs(x:totable()) do
    local sum = 0
    for _, term in ipairs(row) do
      sum = f32(sum + term)
    end
    sums[i] = {sum}
  end
  return gpu.tensor(sums)
end

local function row_sums(x)
  return x:sum(ROWS)
end

local function softmax(x, sums)
  local e = (x - x:max(ROWS)):exp()
  return e / (sums or row_sums)(e)
end

before_each(function() gpu.seed(1) end)

describe("a derived sum", function()
  it("allows one serial chain, and sums of blocks joined by atomics, on all data", function()
    for _, length in ipairs {8, 256, 320, 16384} do
      on_all_draws(2, function(draw, what)
        local x = draw {length < 1000 and 32 or 2, length}
        local want = of(row_sums, x)
        passes(serial_sums(x), want, "serial " .. length .. " " .. what)
        passes(serial_sums(x:view {#x, -1, 8}:sum(3)), want, "blocks " .. length .. " " .. what)
      end)
    end
  end)

  it("allows for the drift of few distinct values, and of terms below the sum's ulp", function()
    for seed = 1, 4 do
      gpu.seed(seed)
      local two = gpu.where(gpu.rand {2, 30000}:lt(0.5), gpu.rand {2, 1}, gpu.rand {2, 1})
      passes(serial_sums(two), of(row_sums, two), "two values")
      local peaked = gpu.rand {2, 30000} * (seed * 3e-8)
      peaked[{{}, 1}] = 1
      passes(serial_sums(peaked), of(row_sums, peaked), "one large term")
    end
  end)

  it("allows an atomic for each element only if the model does", function()
    local d = {x = gpu.full({1, 1 << 20}, 0.1)}
    local function reference(data) return {y = row_sums(data.x)} end
    local got = serial_sums(d.x)
    passes(got, derive.answers(reference, d, {}, {chain = math.huge}).y)
    fails(got, derive.answers(reference, d, {}, {chain = 1024}).y)
  end)

  it("warns if many terms could be missing", function()
    local x = gpu.rand {1 << 20}
    contains(of(function(t) return t:mean() * 2 end, x).blind, "this bound cannot tell a sum that lacks ")
    assert(not of(x.sum, x:narrow(1, 1, 4096)).blind)
  end)

  it("tells one missing term among small integers", function()
    local d = {x = DRAWS.integers {1 << 20}, y = gpu.empty {}}
    local function answer(exact)
      local function reference(data) return {y = (data.x * 2 - 1):abs():sum()} end
      return derive.answers(reference, d, {}, {chain = math.huge, integers = true, exact = exact}).y
    end
    equal({answer(true).bound:item(), answer(nil).bound:item(), answer(nil).blind}, {0, 0.25})
    assert(answer(false).bound:item() > 1 and answer(false).blind)
  end)

  it("asks for exact integers only where a kernel can have them", function()
    local function bound(reference, dtype)
      local d = {x = gpu.full({1001}, 3), y = gpu.empty({}, {dtype = dtype})}
      local model = {integers = true, exact = true}
      return derive.answers(function(data) return {y = reference(data.x)} end, d, {}, model).y.bound:item()
    end
    equal(bound(function(x) return (x ^ 2):sum() end), 0)
    equal(bound(function(x) return gpu.gemv(x:view {1, -1}, x, {alpha = 2}):sum() end), 0)
    equal(bound(function(x) return gpu.zeros {1001}:copy(x):to("bf16"):sum() end), 0)
    assert(bound(function(x) return x:sum() end, "bf16") > 8)
    assert(bound(function(x) return (x * 1e5):sum() end) > 0)
    assert(bound(function(x) return (x * 0.1):sum() end) > 0)
    assert(bound(function(x) return (x * gpu.full({1}, 0.1)):sum() end) > 0)
    assert(bound(function(x) return (x * 99):to("bf16"):sum() end) > 0)
    assert(bound(function(x) return gpu.gemv(x:view {1, -1}, x, {alpha = 0.1}):sum() end) > 0)
  end)

  it("counts only the products that are not zero in sparse data", function()
    local d = {x = gpu.zeros {1, 1 << 16}, w = gpu.rand {1 << 16}}
    d.x:narrow(2, 1, 8):uniform()
    local function reference(data) return {sum = data.x:sum(), dot = gpu.gemv(data.x, data.w)} end
    local dense, sparse = derive.answers(reference, d, {}), derive.answers(reference, d, {}, {sparse = true})
    for name, got in pairs(reference(d)) do
      passes(got, sparse[name])
    end
    assert(sparse.dot.bound:item() < dense.dot.bound:item() / 20)
  end)
end)

describe("a derived softmax", function()
  --- One pass: the running sum is scaled whenever the running maximum rises.
  local function online(x)
    local highest, sums = {}, {}
    for i, row in ipairs(x:totable()) do
      local high, sum = -math.huge, 0
      for _, value in ipairs(row) do
        if value > high then
          sum, high = f32(sum * f32(math.exp(f32(high - value)))), value
        end
        sum = f32(sum + f32(math.exp(f32(value - high))))
      end
      highest[i], sums[i] = {high}, {sum}
    end
    return (x - gpu.tensor(highest)):exp() * (1 / gpu.tensor(sums))
  end

  it("allows tree, serial and online sums of 50257", function()
    on_all_draws(1, function(draw, what)
      local x = draw {2, 50257}
      local want = of(softmax, x)
      passes(softmax(x), want, "tree " .. what)
      passes(softmax(x, serial_sums), want, "serial " .. what)
      passes(online(x), want, "online " .. what)
    end)
  end)

  it("refuses an exp in f16, and a sum without its last term", function()
    local x = gpu.randn {16, 50257}
    local want, e = of(softmax, x), (x - x:max(ROWS)):exp()
    fails(e:to("f16"):to("f32") / row_sums(e), want, "f16")
    fails(e / row_sums(e:narrow(2, 1, 50256)), want, "dropped")
  end)

  it("allows a fast exp that flushes to zero", function()
    on_all_draws(3, function(draw, what)
      local x = draw {16, 100}
      local e = 2 ^ (x * 1.442695041 - x:max(ROWS) * 1.442695041)
      e = gpu.where(e:lt(2 ^ -126), 0, e)
      passes(e * (1 / row_sums(e)), of(softmax, x), "fast " .. what)
    end)
  end)

  it("is exactly 0 under a mask, and sharp up to the diagonal", function()
    for _, hidden in ipairs {-math.huge, -1e30} do
      local function causal(x)
        local i = gpu.arange(1, 40)
        return softmax(x * 0.3 + gpu.where((i:view {40, 1} - i + 1):ge(1), 0, hidden))
      end
      local x = gpu.randn {40, 40}
      local want = of(causal, x)
      passes(causal(x), want, "causal")
      assert(want.bound[{1, 2}] == 0 and want.bound:max():item() < 1e-4 and want.norm_bound)
    end
  end)

  it("works in f64, down to values whose squares underflow", function()
    local x = gpu.randn({8, 300}, {dtype = "f64"}) * 100
    local want = of(softmax, x)
    passes((x - x:max(ROWS) - row_sums((x - x:max(ROWS)):exp()):log()):exp(), want, "f64")
    fails(softmax(x:to("f32")):to("f64"), want)
  end)
end)

describe("a derived scan", function()
  local function scan(x)
    local y, step = x:clone(), 1
    while step < x.shape[2] do
      local tail = y:narrow(2, step + 1, x.shape[2] - step)
      tail:copy(tail + y:narrow(2, 1, x.shape[2] - step))
      step = step * 2
    end
    return y
  end

  --- Blocks of 256 are scanned, and each then adds the serial sum of those before it.
  local function blocked_scan(x)
    local y = scan(x:view {-1, 256})
    for block = 2, #y do
      y[block] = y[block] + y[{block - 1, 256}]
    end
    return y:view(x.shape)
  end

  local function serial_scan(x)
    local row = x:totable()[1]
    for i = 2, #row do
      row[i] = f32(row[i - 1] + row[i])
    end
    return gpu.tensor {row}
  end

  it("allows for the drift of a sum that is written as a loop", function()
    local function total(x)
      local sum = 0
      for i = 1, x.shape[2] do
        sum = sum + x:narrow(2, i, 1)
      end
      return sum
    end
    local x = DRAWS.constant {64, 1000}
    passes(serial_sums(x), of(total, x), "loop")
  end)

  it("allows log steps, blocks and one chain, but not f16 inputs", function()
    on_all_draws(1, function(draw, what)
      local x = draw {1, 16384}
      local want = of(scan, x)
      passes(scan(x), want, "log " .. what)
      passes(blocked_scan(x), want, "blocked " .. what)
      passes(serial_scan(x), want, "serial " .. what)
    end)
    local x = gpu.randn {1, 16384}
    fails(scan(x:to("f16"):to("f32")), of(scan, x), "f16 scan")
    local late = scan(x)
    late:narrow(2, 16000, 385):copy(late:narrow(2, 16000, 385) + 0.1)
    fails(late, of(scan, x), "a small term too many, late")
    contains(of(scan, gpu.rand {1, 1 << 16}).blind, "cannot tell")
  end)
end)

describe("a derived norm", function()
  local function layer_norm(x, correction)
    return (x - x:mean(ROWS)) / (x:var {dim = 2, keepdim = true, correction = correction or 0} + 1e-5):sqrt()
  end

  local function rms_norm(x, w)
    return x * w / ((x * x):mean(ROWS) + 1e-5):sqrt()
  end

  it("allows serial sums on all data", function()
    on_all_draws(2, function(draw, what)
      local x, w = draw {4, 1000}, gpu.randn {1000}
      local centred = x - serial_sums(x) * 0.001
      local scale = (serial_sums(centred * centred) * 0.001 + 1e-5) ^ -0.5
      local want = of(layer_norm, x)
      passes(layer_norm(x), want, "ln " .. what)
      passes(centred * scale, want, "ln serial " .. what)
      passes(x * (serial_sums(x * x) * 0.001 + 1e-5) ^ -0.5 * w, of(rms_norm, x, w), "rms " .. what)
    end)
  end)

  it("refuses a variance over n - 1, and tells ill-conditioned data", function()
    local x = gpu.randn {8, 4096}
    local want = of(layer_norm, x)
    fails(layer_norm(x, 1), want, "n - 1")
    passes((x - x:mean(ROWS)) / ((x * x):mean(ROWS) - x:mean(ROWS) ^ 2 + 1e-5):sqrt(), want, "one pass")
    assert(of(layer_norm, x + 100).condition > 20 * want.condition)
    equal(of(x.max, x).condition, 0)
  end)

  it("rounds only the result of a 16-bit problem", function()
    local x, w = gpu.randn({8, 512}, {dtype = "bf16"}), gpu.randn({512}, {dtype = "bf16"})
    local want, got = of(rms_norm, x, w), rms_norm(x:to("f32"), w:to("f32"))
    passes(got:to("bf16"), want, "bf16 rms")
    fails((got * 1.01):to("bf16"), want, "1% off")
  end)
end)

describe("derived attention in bf16", function()
  local function attention(q, k, v)
    return gpu.gemm(softmax(gpu.gemm(q, k:t()) / math.sqrt(q.shape[2])), v)
  end

  local function through_bf16(t)
    return t:to("bf16"):to("f32")
  end

  local function flash(q, k, v, scale, round_scores)
    local scores = gpu.gemm(q:to("f32"), k:to("f32"):t()) * (scale / math.sqrt(q.shape[2]))
    scores = round_scores and through_bf16(scores) or scores
    local e = (scores - scores:max(ROWS)):exp()
    return (gpu.gemm(through_bf16(e), v:to("f32")) / row_sums(e)):to("bf16")
  end

  local function inputs(draw)
    return draw {64, 48}:to("bf16"), draw {256, 48}:to("bf16"), draw {256, 48}:to("bf16")
  end

  it("allows probabilities in bf16 on all data", function()
    on_all_draws(1, function(draw, what)
      local q, k, v = inputs(draw)
      passes(flash(q, k, v, 1), of(attention, q, k, v), "flash " .. what)
    end)
  end)

  it("allows scores in bf16, and refuses a lost key and a scale that is 2% off", function()
    for seed = 1, 5 do
      gpu.seed(seed)
      local q, k, v = inputs(DRAWS.normal)
      local want = of(attention, q, k, v)
      passes(flash(q, k, v, 1, true), want, "bf16 scores")
      fails(flash(q, k:narrow(1, 1, 255), v:narrow(1, 1, 255), 1), want, "lost key")
      fails(flash(q, k, v, 1.02), want, "scale")
    end
  end)
end)

describe("derived products", function()
  it("have about the bounds of the named references, which are the same ops inside a reference", function()
    for _, case in ipairs {
      {"gemm", {9, 300}, {300, 7}, {alpha = 2, beta = 0.5, out = gpu.randn {9, 7}}},
      {"gemm", {9, 300}, {300, 7}, {precision = "tf32", impl = "no such"}},
      {"gemv", {9, 300}, {300}, {}},
      {"conv2d", {2, 4, 9, 9}, {6, 2, 3, 3}, {groups = 2, padding = 1, bias = gpu.randn {6}}},
    } do
      local name, a, b, opts = case[1], gpu.randn(case[2]), gpu.randn(case[3]), case[4]
      local named, derived = gpu.reference[name](a, b, opts), of(gpu[name], a, b, opts)
      gpu.assert_close(derived.value, named.value)
      local ratios = derived.bound / named.bound
      assert(ratios:min():item() >= 0.9 and ratios:max():item() < 4, name)
      gpu.assert_close(of(gpu.reference[name], a, b, opts).bound, derived.bound)
    end
  end)

  it("refuse TF32 unless the reference declares it", function()
    local a, b = gpu.randn {16, 64}, gpu.randn {64, 16}
    local got = gpu.gemm(support.cut_to_tf32(a), support.cut_to_tf32(b))
    fails(got, of(gpu.gemm, a, b))
    passes(got, of(gpu.gemm, a, b, {precision = "tf32"}))
  end)

  it("are exact on integers", function()
    local a = gpu.randint(-128, 127, {8, 8}, {dtype = "i8"})
    local want = of(gpu.gemm, a, a)
    passes(gpu.gemm(a, a), want)
    equal(want.bound:max():item(), 0)
  end)
end)

describe("derived elementwise functions", function()
  local function gelu(x, tanh)
    return 0.5 * x * (1 + (tanh or x.tanh)(0.7978845608 * (x + 0.044715 * x ^ 3)))
  end

  it("allow fast math, and refuse half precision", function()
    on_all_draws(2, function(draw, what)
      local x = draw {8, 500}
      local want = of(gelu, x)
      passes(gelu(x, function(t) return 1 - 2 / ((2 * t):exp() + 1) end), want, "gelu exp " .. what)
      passes(gelu(x, function(t) return t:tanh() * (1 - 8e-6) end), want, "gelu approx " .. what)
    end)
    local x = gpu.randn {4000}
    fails(gelu(x, function(t) return t:tanh():to("f16"):to("f32") end), of(gelu, x), "f16 tanh")
    local near_one = 1 + x * 0.01
    passes(near_one:log() + 2 ^ -21.4, of(x.log, near_one), "log")
  end)

  it("cover every op, with inexact operands on either side", function()
    local references = {
      "-a", "a:abs()", "a:exp()", "a:log()", "a:sqrt()", "a:tanh()", "a + b", "a - b", "0.1 - a", "a * b",
      "a / b", "0.1 / a", "a ^ b", "a ^ -1.5", "0.3 ^ a", "a ^ 2", "a // b", "a % b", "5 % a", "a:minimum(b)",
      "a:maximum(0.7)", "a:clamp(0.9, 1.1)", "a:clamp(nil, b)", "a:clamp(b)", "a:isnan()", "a:isfinite()",
      "a:lt(b)", "a:ge(1)", "a:eq(b)", "gpu.where(a:gt(b), a, 0.1)", "gpu.where(a:le(b), 0.1, 0.2)",
      "a:gt(1) * b:gt(1)", "(a * 9):to('i32') // 2 * 3", "(a * 9):to('i32'):mean(1)", "a:to('bool')",
      "a:sum(-1)", "a:mean()", "a:prod(1)", "a:min(2)", "a:max {dim = 1, keepdim = true}", "a:amax()",
      "a:norm1(1)", "a:norm2(2, {keepdim = true})", "a:var(1)", "a:argmax(1)", "a:argmax()",
      "gpu.gemm(a, b:t())", "gpu.gemv(a, b[1])", "gpu.conv1d(a:view {1, 6, 20}, b:view {4, 6, 5})",
      "a:narrow(1, 1, 0):sum(1)", "a:narrow(1, 1, 0) * 3", "a:narrow(1, 1, 0):amax()",
    }
    local x, y = gpu.rand {6, 20} + 0.5, gpu.rand {6, 20} + 0.5
    for _, text in ipairs(references) do
      local reference = assert(load("local a, b = ...; a, b = a / 0.9, b / 1.1; return " .. text))
      local want = of(reference, x, y)
      local ok, report = gpu.check(reference(x, y), want)
      assert(ok, text .. ": " .. tostring(report))
      local relative = want.bound / (want.value:to("f64"):abs() + 1)
      assert(relative:numel() == 0 or relative:max():item() < 1e-4, text)
    end
  end)

  it("stay bounded at the root of 0, and unbounded where an error overflows", function()
    local x = gpu.tensor {3}
    local root = of(function(t) return (t / 3 - 1):abs():sqrt() end, x).bound:item()
    assert(root > 1e-4 and root < 1e-2)
    local huge = of(function(t) return (t * 1e200 - t * 1e200):tanh() end, x)
    assert(huge.bound:item() == math.huge and not huge.norm_bound)
    passes(gpu.tensor {1}, huge)
  end)

  it("take a cast to a narrower float as a rounding that may happen", function()
    local x = gpu.randn {1000}
    local want = of(function(t) return t:to("bf16") * 3 end, x)
    equal(want.value:totable(), (x:to("bf16"):to("f64") * 3):totable())
    passes(x * 3, want)
    equal(of(function(t) return t:to("f32") end, x).bound:max():item(), 0)
  end)
end)

describe("a derived discrete result", function()
  local function histogram(x, scale)
    local bins = scale and x * scale or x / 0.1
    return (bins // 1 + 1):clamp(1, 10):to("f32"):view {-1, 1}:eq(gpu.arange(1, 10)):sum(1)
  end

  it("is exact away from the edges of a histogram's bins", function()
    local x = gpu.randint(0, 99, {2000}, {dtype = "f32"}) / 100 + 0.005
    local want, got = of(histogram, x), histogram(x, 10)
    passes(got, want)
    got[3] = got[3] - 1
    fails(got, want)
  end)

  it("lets all the elements on an edge go either way", function()
    local x = gpu.full({500}, 0.3)
    local want = of(histogram, x)
    passes(histogram(x, 10.000001), want)
    passes(histogram(x, 9.999999), want)
    equal(want.bound[9], 0)
  end)

  it("is exact on indices, though they are floats", function()
    local want = of(function() return (gpu.arange(0, 99) // 3 * 3 - 6) % 7 end)
    equal({want.bound:max():item(), want.value[100]}, {0, 2})
  end)

  it("lets argmax take either of a tie, and nothing else", function()
    local x = gpu.tensor {{1, 5, 5, 2}, {1, 2, 9, 3}}
    local want = of(x.argmax, x, 2)
    passes(gpu.tensor({3, 3}, {dtype = "i64"}), want)
    fails(gpu.tensor({4, 3}, {dtype = "i64"}), want)
    fails(gpu.tensor({2, 4}, {dtype = "i64"}), want)
    equal(of(function(t) return (t:to("i32")):argmax(2) end, x).bound:totable(), {1, 0})
  end)

  it("frees where and casts only at their thresholds", function()
    local x = gpu.tensor {3, 4}
    local chosen, cast = of(function(t) return gpu.where((t / 3):gt(1), 5, 7), (t / 3):to("i32") end, x)
    passes(gpu.tensor {5, 5}, chosen)
    equal({chosen.bound[2], cast.bound:totable()}, {0, {1, 0}})
  end)
end)
