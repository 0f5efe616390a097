-- Derived bounds of the elementwise, shape and reduction ops: right f32 results pass, planted errors fail.
local native = require "gpu.native"
local support = require "support"

local of, equal = gpu.reference.of, support.assert_equal

local LOG2E = 1.4426950408889634

local passes, fails = support.passes, support.fails

local function in_f16(t)
  return t:to("f16"):to("f32")
end

--- `t` off by up to `size`, either way.
local function jitter(t, size)
  return t + (gpu.rand(t.shape) * 2 - 1) * size
end

local function fast_exp(x)
  local e = (x * LOG2E):exp2()
  return gpu.where(e:lt(2 ^ -126), 0, jitter(e, e:minimum(1e38) * 2 ^ -22))
end

--- Like __sinf, it rounds x / 2 pi and then errs by about 2^-21.
local function fast_sin(x, turns)
  return jitter((((x * (0.5 / math.pi)):to("f64") + turns) * (2 * math.pi)):sin():to("f32"), 2 ^ -21.2)
end

--- What a kernel with CUDA's fast intrinsics might give.
local FAST = {
  sin = function(x) return fast_sin(x, 0) end,
  cos = function(x) return fast_sin(x, 0.25) end,
  exp2 = function(x) return fast_exp(x * math.log(2)) end,
  log2 = function(x) return jitter(x:log() * LOG2E, 2 ^ -22) end,
  rsqrt = function(x) return x:rsqrt() * jitter(gpu.ones(x.shape), 2 ^ -22) end,
  sigmoid = function(x) return 1 / (1 + fast_exp(-x)) end,
  silu = function(x) return x * (1 / (1 + fast_exp(-x))) end,
  gelu = function(x) return 0.5 * x * (1 + (x * 0.70710678):erf()) end,
  erf = function(x) return x:erf() end,
  expm1 = function(x) return x:expm1() end,
  log1p = function(x) return x:log1p() end,
}

before_each(function() gpu.seed(1) end)

it("every method that takes no argument, or one tensor, has an error rule", function()
  for name, method in pairs(native.tensor_metatable.__methods) do
    for count = 1, 2 do
      local _, why = pcall(of, method, table.unpack({gpu.ones {2, 2}, gpu.ones {2, 2}}, 1, count))
      assert(not tostring(why):find("no error rule"), name)
    end
  end
end)

describe("smooth functions", function()
  it("allow fast intrinsics, on exact and on rounded operands", function()
    for name, fast in pairs(FAST) do
      for _, scale in ipairs {1e-6, 1, 20} do
        local x = gpu.randn {2000} * scale
        x = (name:find("log") or name == "rsqrt") and x:abs() or x
        passes(fast(x), of(x[name], x), name .. " at " .. scale)
        passes(fast(x * 0.3 + x * 0.1), of(function(t) return t[name](t * 0.4) end, x), name .. " of a sum")
      end
    end
  end)

  it("refuse a result or an operand in f16", function()
    for name in pairs(FAST) do
      local x = gpu.rand {2000} * 3 + 0.01
      fails(in_f16(x[name](x)), of(x[name], x), name .. " to f16")
      fails(x[name](in_f16(x)), of(x[name], x), name .. " of f16")
    end
  end)

  it("carry an operand's error along their slope, and no more", function()
    for name in pairs(FAST) do
      local x = gpu.rand {2000} * 3 + 0.01
      local want = of(function(t) return t[name](t:to("f16")) end, x)
      passes(x[name](x), want, name .. " without the declared rounding")
      fails(x[name](x:to("bf16"):to("f32") * 1.01), want, name .. " of bf16")
    end
  end)

  it("refuse the naive log1p and expm1 on tiny data, and one gelu for the other", function()
    local tiny, x = gpu.rand {100} * 1e-5, gpu.randn {1000}
    fails((tiny + 1):log(), of(x.log1p, tiny), "log(1 + x)")
    fails(tiny:exp() - 1, of(x.expm1, tiny), "exp(x) - 1")
    local BY_TANH = {approximate = "tanh"}
    fails(x:gelu(BY_TANH), of(x.gelu, x), "tanh for erf")
    fails(x:gelu(), of(x.gelu, x, BY_TANH), "erf for tanh")
    passes(x:gelu(BY_TANH), of(x.gelu, x, BY_TANH), "by sigmoid")
    passes(0.5 * x * (1 + jitter((0.79788456 * (x + 0.044715 * x ^ 3)):tanh(), 5e-6 * x:abs():minimum(1))),
      of(x.gelu, x, BY_TANH), "by tanh.approx")
  end)
end)

describe("steps", function()
  it("are exact on exact operands, and free only at an edge", function()
    for name, edge in pairs {floor = 2, ceil = 2, round = 2.5, sign = 0} do
      local x = gpu.tensor {edge + 1, edge + 1.25}
      equal(of(x[name], x).bound:max():item(), 0)
      local want = of(function(t) return t[name](t * 0.1 * 10 - 1) end, x)
      for _, off in ipairs {-1e-6, 1e-6} do
        passes(x[name](x - 1 + off), want, name)
      end
      fails(x[name](x - 1) + gpu.tensor {0, 1}, want, name .. " off an edge")
    end
  end)

  it("make relu exact where the operand is surely negative", function()
    local x = gpu.tensor {-1, 2}
    local bound = of(function(t) return (t * 0.3):relu() end, x).bound
    assert(bound[1] == 0 and bound[2] > 0 and bound[2] < 1e-6)
  end)

  it("pass doubt through masks, any and all", function()
    local x = gpu.tensor {{1, 5}, {3, 5}}
    local function masks(t)
      local over, under = (t * 0.1 * 10):gt(1), t:lt(4)
      return over & under, over | ~under, over ~ under, (over & under):any(2), over:all(2)
    end
    local wants = {of(masks, x)}
    for _, off in ipairs {-1e-6, 1e-6} do
      for i, got in ipairs {masks(x + off)} do
        passes(got, wants[i], "mask " .. i)
      end
    end
    for i, got in ipairs {masks(x)} do
      got[2] = ~got:select(1, 2)
      fails(got, wants[i], "a flipped mask " .. i)
    end
  end)

  it("leave the bits of a doubtful integer free, and those of the others exact", function()
    local function packed(t)
      return (t * 0.1 * 10):floor():to("i32") << 4 | 3
    end
    local want = of(packed, gpu.tensor {8, 8.5})
    passes(gpu.tensor({115, 131}, {dtype = "i32"}), want, "7 for 8")
    fails(gpu.tensor({131, 130}, {dtype = "i32"}), want, "a wrong bit")
  end)

  it("let argmin take either of a tie, and nothing else", function()
    local want = of(function(t) return (t * 0.3):argmin(2) end, gpu.tensor {{1, 1, 5, 9}, {5, 1, 5, 9}})
    passes(gpu.tensor({2, 2}, {dtype = "i64"}), want, "the second of a tie")
    fails(gpu.tensor({1, 3}, {dtype = "i64"}), want, "a loser")
  end)
end)

it("a reduction over several dimensions has the bounds of the flattened one", function()
  local x = gpu.randn {7, 3, 50}
  for name in ("sum mean var norm1 norm2 amax max min prod"):gmatch("%S+") do
    local several = of(function(t) return t[name](t * 0.3, {dim = {1, -1}}) end, x)
    local flat = of(function(t) return t[name]((t * 0.3):transpose(1, 2):flatten(2), 2) end, x)
    gpu.assert_close(several.bound, gpu.approx(flat.bound, {rtol = 1e-6}))
    passes(x[name](x * 0.3, {1, 3}), of(function(t) return t[name](t * 0.3, {1, 3}) end, x), name)
  end
  fails(x:narrow(3, 1, 49):sum {1, 3}, of(x.sum, x, {1, 3}), "a sum without its last column")
end)

it("rearranging moves each element's bound with it, and is exact on exact data", function()
  local x, captured = gpu.randn {4, 5}, gpu.zeros {4, 5}
  local bound = of(x.exp, x).bound
  for i, move in ipairs {
    function(t) return t:flip {1, 2} end,
    function(t) return t.T:flatten() end,
    function(t) return t:unfold(2, 3, 1):transpose(1, 3):unsqueeze(1) end,
    function(t) return t:roll(2, 2):tril(1) end,
    function(t) return t:pad {1, 2}:pad({0, 0, 2, 1}, "reflect") end,
    function(t) return gpu.stack({gpu.cat {t, t}, gpu.cat {t:triu(), t}}, 2) end,
  } do
    equal(of(move, x).bound:max():item(), 0)
    local moved = of(function(t) return move(t:exp()) end, x)
    passes(moved.bound, gpu.approx(move(bound), {rtol = 1e-9, atol = 1e-30}), "move " .. i)
  end
  passes(gpu.cat {x:exp(), captured}, of(function(t) return gpu.cat {t:exp(), captured} end, x), "captured")
end)

it("matmul of any rank has gemm's bounds", function()
  local a, b = gpu.randn {2, 1, 16, 64}, gpu.randn {3, 64, 8}
  local want = of(gpu.matmul, a, b)
  passes(gpu.matmul(a, b), want, "f32")
  fails(gpu.matmul(support.cut_to_tf32(a), b), want, "TF32")
  passes(gpu.matmul(support.cut_to_tf32(a), b), of(gpu.matmul, a, b, {precision = "tf32"}), "declared TF32")
end)

it("matmul keeps the sums of halves in f32 if asked", function()
  local a, b = gpu.randn({2, 16, 64}, {dtype = "bf16"}), gpu.randn({64, 8}, {dtype = "bf16"})
  local opts = {out_dtype = "f32"}
  local got, want = gpu.matmul(a, b, opts), of(gpu.matmul, a, b, opts)
  equal(got.dtype, "f32")
  passes(got, want, "f32")
  fails(got:to("bf16"):to("f32"), want, "rounded to bf16")
end)
