local support = require "support"

local DATA = {
  normal = function(shape) return gpu.randn(shape) end,
  uniform = function(shape) return gpu.rand(shape) end,
  constant = function(shape) return gpu.full(shape, 0.1) end,
}

local function round_f32(x)
  return (string.unpack("f", string.pack("f", x)))
end

local function cut_to_f32(x)
  return (string.unpack("d", string.pack("i8", string.unpack("i8", string.pack("d", x)) >> 29 << 29)))
end

--- The gemm of a plain kernel: one accumulator, rounded after every product and every addition.
local function serial_gemm(a, b, round)
  local rows, columns, c = a:totable(), b:t():totable(), {}
  for i, row in ipairs(rows) do
    c[i] = {}
    for j, column in ipairs(columns) do
      local sum = 0
      for k = 1, #row do
        sum = round(sum + round(row[k] * column[k]))
      end
      c[i][j] = sum
    end
  end
  return gpu.tensor(c)
end

local function exact_gemm(a, b)
  return gpu.gemm(a, b, {impl = "reference"})
end

describe("gpu.reference.gemm", function()
  before_each(function() gpu.seed(1) end)

  it("gives the value in f64, with alpha and beta, and leaves out alone", function()
    local a, out = gpu.tensor {{1, 2}, {3, 4}}, gpu.ones {2, 2}
    local want = gpu.reference.gemm(a, a:t(), {alpha = 2, beta = -1, out = out, impl = "naive"})
    assert(want.value.dtype == "f64" and out:sum():item() == 4)
    support.assert_equal(want.value:totable(), {{9, 21}, {21, 49}})
    assert(want.bound:min():item() > 0 and want.bound:max():item() < 1e-4)
  end)

  it("does not read out when beta is 0", function()
    local want = gpu.reference.gemm(gpu.ones {1, 2}, gpu.ones {2, 1}, {out = gpu.full({1, 1}, 0 / 0)})
    assert(want.value:item() == 2 and want.bound:item() < 1e-5)
  end)

  it("takes batches, empty sizes and NaN", function()
    local a, b = gpu.randn {3, 4, 5}, gpu.randn {3, 5, 2}
    gpu.assert_close(exact_gemm(a, b), gpu.reference.gemm(a, b))
    local opts = {beta = 2, out = gpu.ones {2, 3}}
    gpu.assert_close(gpu.full({2, 3}, 2), gpu.reference.gemm(gpu.empty {2, 0}, gpu.empty {0, 3}, opts))
    gpu.assert_close(gpu.empty {0, 3}, gpu.reference.gemm(gpu.empty {0, 2}, gpu.ones {2, 3}))
    a[{1, 1, 1}] = 0 / 0
    local got, want = exact_gemm(a, b), gpu.reference.gemm(a, b)
    gpu.assert_close(got, want)
    got[{2, 1, 1}] = 100
    assert(select(2, gpu.check(got, want)).count == 1)
  end)

  it("holds i8 exact", function()
    local i8 = {dtype = "i8"}
    local want = gpu.reference.gemm(gpu.full({3, 5}, 127, i8), gpu.full({5, 7}, 127, i8))
    assert(gpu.check(gpu.full({3, 7}, 80645, {dtype = "i32"}), want))
    assert(not gpu.check(gpu.full({3, 7}, 80646, {dtype = "i32"}), want))
  end)

  for name, make in pairs(DATA) do
    it("passes a serial f32 sum of " .. name .. " data, for K from 1 to 65536", function()
      for k, side in pairs {[1] = 32, [3] = 32, [16] = 32, [256] = 8, [4096] = 3, [65536] = 1} do
        local a, b = make {side, k}, make {k, side}
        gpu.assert_close(serial_gemm(a, b, round_f32), gpu.reference.gemm(a, b))
      end
    end)

    it("passes the vendor's gemm of " .. name .. " data in every float dtype", function()
      local on_gpu = gpu.device() ~= "cpu"
      for _, dtype in ipairs(on_gpu and {"f16", "bf16", "f32", "f64"} or {"f32", "f64"}) do
        for _, k in ipairs {1, 7, 256, 4096, 65536} do
          local side = on_gpu and 128 or 4
          local a, b = make({side, k}):to(dtype), make({k, side}):to(dtype)
          local got = gpu.gemm(a, b, {impl = on_gpu and "cublas" or "openblas"})
          gpu.assert_close(got, gpu.reference.gemm(a, b))
        end
      end
    end)

    it("passes TF32 on " .. name .. " data only when it is declared", function()
      for _, k in ipairs {1, 32, 1024} do
        local a, b = make {16, k}, make {k, 16}
        local got = exact_gemm(support.cut_to_tf32(a), support.cut_to_tf32(b))
        gpu.assert_close(got, gpu.reference.gemm(a, b, {precision = "tf32"}))
        assert(not gpu.check(got, gpu.reference.gemm(a, b)), k)
        assert(not gpu.check(got, gpu.reference.gemm(a, b, {precision = "split"})), k)
      end
    end)

    it("catches one dropped term of " .. name .. " data at K = 2048", function()
      local a, b = make {8, 2048}, make {2048, 8}
      assert(not gpu.check(exact_gemm(a:narrow(2, 1, 2047), b:narrow(1, 1, 2047)), gpu.reference.gemm(a, b)))
    end)
  end

  it("passes a sum that climbs and then cancels", function()
    local half = gpu.rand {4, 4096} + 1
    local a, b = gpu.empty {4, 8192}, gpu.ones {8192, 1}
    a:narrow(2, 1, 4096):copy(half)
    a:narrow(2, 4097, 4096):copy(half * -1.001)
    gpu.assert_close(serial_gemm(a, b, round_f32), gpu.reference.gemm(a, b))
  end)

  it("passes an accumulator that cuts towards zero, as a tensor core's does", function()
    local k = 65536
    for _, mean in ipairs {0, 0.1, 0.3, 10} do
      local a, b = (gpu.randn {1, k} + mean):to("f16"), (gpu.randn {k, 1} + mean):to("f16")
      local sum = 0
      for _, step in ipairs((a:to("f64") * b:t():to("f64")):view {-1, 16}:sum(2):totable()) do
        sum = cut_to_f32(sum + step)
      end
      local got = gpu.tensor {{sum}}
      gpu.assert_close(got, gpu.reference.gemm(a, b, {out = got}))
    end
  end)

  it("does not read the operands when alpha is 0", function()
    local a, opts = gpu.full({2, 2}, 0 / 0), {alpha = 0, beta = 3, out = gpu.ones {2, 2}}
    gpu.assert_close(gpu.full({2, 2}, 3), gpu.reference.gemm(a, a, opts))
  end)

  it("catches accumulation in f16", function()
    local a, b = gpu.randn({8, 64}, {dtype = "f16"}), gpu.randn({64, 8}, {dtype = "f16"})
    local want, sum = gpu.reference.gemm(a, b), gpu.zeros({8, 8}, {dtype = "f16"})
    for k = 1, 64 do
      sum = sum + a:narrow(2, k, 1) * b:narrow(1, k, 1)
    end
    assert(gpu.check(exact_gemm(a, b), want) and not gpu.check(sum, want))
  end)

  it("catches errors that are each within bounds but too large together, unless given slack", function()
    local a, b = gpu.randn {16, 1024}, gpu.randn {1024, 16}
    local want = gpu.reference.gemm(a, b)
    local got = (want.value + want.bound * 0.9):to("f32")
    local ok, report = gpu.check(got, want)
    assert(not ok and report.count == 0 and report.error > report.error_limit)
    support.assert_contains(tostring(report), "together the errors are too large")
    gpu.assert_close(got, gpu.reference.gemm(a, b, {slack = 10}))
  end)

  it("refuses bad arguments", function()
    local a = gpu.ones {2, 2}
    for message, arguments in pairs {
      ["reference.gemm: b must be a tensor, got a table"] = {a, {1}},
      ["a is f32 and b is f64"] = {a, a:to("f64")},
      ["inner sizes differ"] = {a, gpu.ones {3, 2}},
      ["option 'out' is required"] = {a, a, {beta = 1}},
      ["out is 2 but the product is 2x2"] = {a, a, {beta = 1, out = gpu.ones {2}}},
      ["(did you mean 'precision'?)"] = {a, a, {precison = "tf32"}},
    } do
      gpu.assert_error(function() gpu.reference.gemm(table.unpack(arguments)) end, message)
    end
  end)
end)

describe("the references of reductions", function()
  before_each(function() gpu.seed(1) end)

  it("take the arguments of their methods, in every dtype", function()
    for _, dtype in ipairs {"f16", "bf16", "f32", "f64", "i32"} do
      local t = (gpu.randn {3, 500} * 4):to(dtype)
      for _, name in ipairs {"sum", "mean", "norm1", "norm2"} do
        for _, arguments in ipairs {{}, {2}, {{dim = 1, keepdim = true}}} do
          local got = t[name](t, table.unpack(arguments))
          local want = gpu.reference[name](t, table.unpack(arguments))
          gpu.assert_close(got, want)
          assert(not gpu.check(got * 2, want))
        end
      end
    end
    gpu.assert_close(0, gpu.reference.sum(gpu.empty {0}))
    gpu.assert_error(function() gpu.reference.sum(gpu.ones {2}, {order = "any"}) end, "reference.sum: option")
  end)

  it("cover products, variances and extremes", function()
    for _, dtype in ipairs {"f16", "f32", "f64", "i32"} do
      local t = (gpu.rand {3, 4} * 2 + 1):to(dtype)
      for _, name in ipairs {"prod", "var", "min", "max", "amax", "argmax"} do
        local got, want = t[name](t, 2), gpu.reference[name](t, 2)
        gpu.assert_close(got, want)
        assert(not gpu.check(got * 2 + 1, want), name)
      end
    end
    assert(not gpu.check(gpu.tensor(1 + 2 ^ -23), gpu.reference.max(gpu.tensor {0, 1})))
  end)

  it("reject a variance that cancels", function()
    local t = gpu.randn {100} + 1e4
    local want = gpu.reference.var(t, {correction = 0})
    gpu.assert_close(t:var {correction = 0}, want)
    assert(not gpu.check((t * t):mean() - t:mean() * t:mean(), want))
  end)

  it("allow for the order of the additions", function()
    local t, serial = gpu.full({100000}, 0.1), 0
    for _ = 1, #t do
      serial = round_f32(serial + round_f32(0.1))
    end
    gpu.assert_close(serial, gpu.reference.sum(t, {order = "serial"}))
    assert(not gpu.check(serial, gpu.reference.sum(t, {order = "tree"})))
    assert(not gpu.check(10005, gpu.reference.sum(t)))
  end)
end)

describe("a named reference", function()
  before_each(function() gpu.seed(1) end)

  it("lists the tensors that it read, and computes again from their present contents", function()
    local a, b, out = gpu.ones {2, 2}, gpu.ones {2, 2}, gpu.ones {2, 2}
    local x, w, bias = a:view {1, 1, 4}, b:view {1, 1, 4}, gpu.ones {1}
    local cases = {
      {gpu.reference.gemm(a, b, {out = out}), {a, b}, 4},
      {gpu.reference.gemm(a, b, {out = out, beta = 3}), {a, b, out}, 7},
      {gpu.reference.conv1d(x, w, {bias = bias}), {x, w, bias}, 9},
      {gpu.reference.sum(a, 1), {a}, 4},
      {gpu.reference.prod(a), {a}, 16},
      {gpu.reference.var(a), {a}, 0},
      {gpu.reference.max(a), {a}, 2},
    }
    a:fill(2)
    for _, case in ipairs(cases) do
      local want, again = case[1], case[1].again()
      support.assert_equal(want.operands, case[2])
      assert(want.named and again.named and again.value:max():item() == case[3])
    end
  end)

  it("says so when its bound cannot tell a sum that lacks many terms", function()
    local x = gpu.rand {1 << 20}
    for _, name in ipairs {"sum", "mean", "norm1", "norm2"} do
      local want = gpu.reference[name](x)
      local missing = tonumber(want.blind:match("this bound cannot tell a sum that lacks (%d+) of its terms"))
      local function without(count)
        local rest = x:clone()
        rest:narrow(1, 1, count):fill(0)
        return (gpu.check(rest[name](rest), want))
      end
      assert(without(missing // 2) and not without(missing * 2), name)
    end
    assert(gpu.reference.sum(x, {order = "serial"}).blind)
    assert(not gpu.reference.sum(x, {order = "tree"}).blind)
    assert(not gpu.reference.sum(gpu.zeros {1000}).blind and not gpu.reference.sum(gpu.rand {1000}).blind)
  end)
end)
