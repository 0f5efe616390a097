-- What tests/python/vocabulary.lua leaves out: views, errors, extreme values, bf16, and sizes for a GPU.
local support = require "support"

local equal = support.assert_equal

local UNARY = "sign floor ceil round exp2 expm1 log2 log1p rsqrt sin cos erf relu sigmoid silu gelu"

before_each(function() gpu.seed(1) end)

it("views share memory, and windows can be written only if they do not overlap", function()
  local t = gpu.zeros {2, 6}
  t:transpose(1, 2):unsqueeze(1):squeeze()[{1, 2}] = 1
  t:flatten()[2] = 2
  t.T[{3, 1}] = 3
  t:unfold(2, 2, 4)[{{}, 2}] = 4
  equal(t:totable(), {{0, 2, 3, 0, 4, 4}, {1, 0, 0, 0, 4, 4}})
  gpu.assert_error(function() t:unfold(2, 3, 2):fill(0) end, "whose elements overlap")
  equal({gpu.tensor(5):flatten().shape, gpu.tensor(5):squeeze().shape, t:squeeze(1).shape}, {{1}, {}, {2, 6}})
end)

it("windows that overlap can be the operands of products", function()
  local signal = gpu.randn({4096}, {dtype = "f16"})
  local a, image = signal:unfold(1, 64, 8):narrow(1, 1, 256), signal:unfold(1, 1024, 256):unfold(2, 64, 32)
  local x, w = image:permute {3, 1, 2}:unsqueeze(1), gpu.randn({8, 64, 3, 3}, {dtype = "f16"})
  gpu.assert_close(gpu.gemm(a, a:t()), gpu.reference.gemm(a:clone(), a:t():clone()))
  gpu.assert_close(gpu.gemv(a, a[1]), gpu.reference.gemv(a:clone(), a[1]))
  gpu.assert_close(gpu.conv2d(x, w), gpu.reference.conv2d(x:clone(), w))
end)

it("copies are copies, even where they change nothing", function()
  local t = gpu.ones {2, 2}
  for _, copy in ipairs {t:roll(0), t:pad {}, t:pad({0, 0}, "reflect"), t:flip {}, t:tril(9), gpu.cat {t}} do
    equal(copy:totable(), t:totable())
    copy:fill(0)
    assert(t:all():item())
  end
end)

it("a graph replays the ops that are written in Lua", function()
  local x, out = gpu.zeros {2, 2}, nil
  local function work()
    out = gpu.matmul(gpu.stack {x:tril(), x:flip(1)}, x:roll(1, 2))
  end
  work()
  local graph = gpu.graph(work)
  local replayed = out
  x:copy {{1, 2}, {3, 4}}
  graph:launch()
  work()
  equal(replayed:totable(), out:totable())
end)

it("bf16 is computed widely and rounded once", function()
  local x = (gpu.randn {200} * 2):to("bf16")
  for name in (gpu.device() == "cpu" and UNARY or "gelu round"):gmatch("%S+") do
    local want = x[name](x:to("cpu", "f64")):to(x.device)
    gpu.assert_close(x[name](x), gpu.approx(want, {rtol = 2 ^ -8 * 1.001, atol = 0}))
  end
end)

it("gelu keeps its digits below zero", function()
  local x = gpu.tensor {-8}
  gpu.assert_close(x:gelu(), gpu.approx({-4.976768459417e-15}, {rtol = 2e-5, atol = 0}))
end)

describe("f64 squares do not overflow or underflow", function()
  local function close(got, want)
    gpu.assert_close(got, gpu.approx(gpu.tensor(want, {dtype = "f64"}), {rtol = 1e-13, atol = 0}))
  end

  for _, impl in ipairs(gpu.device() == "cpu" and {"reference"} or {"tuned", "reference"}) do
    it("in " .. impl, function()
      local x = gpu.tensor({{3e200, 4e200}, {3e-200, -4e-200}, {3, 4}, {1e-200, 1e200}, {0, 0},
        {3e144, 4e144}, {3e-145, 4e-145}, {1e308, 1e308}, {0, 5e-324}, {1 / 0, 1}, {0 / 0, 1e300}},
        {dtype = "f64"})
      local want = {5e200, 5e-200, 5, 1e200, 0, 5e144, 5e-145, 2 ^ 0.5 * 1e308, 5e-324, 1 / 0, 0 / 0}
      close(x:norm2 {dim = 2, impl = impl}, want)
      close(x:t():contiguous():norm2 {dim = 1, impl = impl}, want)
      local signs = (gpu.arange(1, 1 << 16, {dtype = "f64"}) % 2) * 2 - 1
      for _, size in ipairs {2 ^ 510, 2 ^ -510} do
        close((signs * size):norm2 {impl = impl}, size * 256)
        close((signs * size):var {impl = impl, correction = 0}, size * size)
      end
    end)
  end

  it("in a reference", function()
    local x = gpu.tensor({{3e200, 4e200}, {3e-200, 4e-200}, {3, 4}}, {dtype = "f64"})
    local want = gpu.reference.of(x.norm2, x, 2)
    close(want.value, {5e200, 5e-200, 5})
    gpu.assert_close(x:norm2(2), want)
  end)
end)

describe("bad input is named:", function()
  local t, ints = gpu.ones {2, 3}, gpu.ones({2}, {dtype = "i32"})
  local deep, freed = gpu.ones {1, 1, 1, 1, 1, 1, 1, 1}, gpu.ones {2, 3}
  freed:free()
  for text, call in pairs {
    ["band: bitwise operators take integers, got f32"] = function() return t & 1 end,
    ["shl: bool tensors have no such arithmetic"] = function() return t:gt(0) << 1 end,
    ["is 0.5, out of range for i32"] = function() return ints | 0.5 end,
    ["gelu: unknown approximate 'fast'"] = function() t:gelu {approximate = "fast"} end,
    ["sum: dim lists dimension 2 twice"] = function() t:sum {dim = {2, -1}} end,
    ["mean: dim is an empty list"] = function() t:mean {dim = {}} end,
    ["argmin: an index is along one dimension"] = function() t:argmin {1, 2} end,
    ["argmin: the tensor is 0, so there are no elements"] = function() gpu.ones {0}:argmin() end,
    ["all: dim is 0, out of range"] = function() t:all(0) end,
    ["cat: only items go in the list, but it has the key 'dim'"] = function() gpu.cat {t, t, dim = 2} end,
    ["roll: only items go in shifts"] = function() t:roll {shifts = 1} end,
    ["cat: the list is empty"] = function() gpu.cat {} end,
    ["cat: the list must be a table, got a gpu.Tensor"] = function() gpu.cat(t, 1) end,
    ["cat: tensor 1 is 2x3 and tensor 2 is 3x2: sizes may differ only"] = function() gpu.cat {t, t.T} end,
    ["and tensor 2 is i32"] = function() gpu.cat {t, ints} end,
    ["stack: tensor 2 has been freed"] = function() gpu.stack {t, freed} end,
    ["stack: dim is 4, out of range"] = function() gpu.stack({t}, 4) end,
    ["stack: the tensor has 8 dimensions already"] = function() gpu.stack {deep} end,
    ["pad: amounts must be pairs"] = function() t:pad {1} end,
    ["pad: dimension 2 has size 3, too few"] = function() t:pad {-2, -2} end,
    ["pad: mode 'reflect' pads dimension 2, of size 3, by 0 to 2"] = function() t:pad({3, 0}, "reflect") end,
    ["pad: mode 'circular' takes no value"] = function() t:pad({1, 0}, "circular", 2) end,
    ["roll: each shift needs one dimension"] = function() t:roll({1, 2}, 1) end,
    ["tril: the tensor must have at least 2 dimensions"] = function() ints:tril() end,
    ["flip: dims must be an integer, got nil"] = function() t:flip() end,
    ["flatten: first is dimension 2, which is after last"] = function() t:flatten(2, 1) end,
    ["unfold: size must be"] = function() t:unfold(2, 4, 1) end,
    ["unfold: step must be"] = function() t:unfold(2, 1, 0) end,
    ["matmul: a is 2x3 and b is 2x3: inner sizes differ"] = function() gpu.matmul(t, t) end,
    ["batch sizes do not broadcast"] = function() gpu.matmul(gpu.ones {2, 1, 1}, gpu.ones {3, 1, 1}) end,
    ["matmul: a is f32 and b is f64"] = function() gpu.matmul(t, t.T:to("f64")) end,
  } do
    it(text, function() gpu.assert_error(call, text) end)
  end
end)

it("the new kernels compile with no spill", function()
  support.assert_no_spills(support.plan("sm_90a", function()
    local x, bits = gpu.empty({256, 256}, {dtype = "bf16"}), gpu.empty({256, 256}, {dtype = "i16"})
    x:gelu():flip(2):argmin(2)
    x:to("f64"):norm2(1)
    x:to("f64"):var()
    return bits >> bits
  end))
end)

describe("on a GPU", function()
  support.needs_gpu()

  it("packets, tiles and flips agree with the CPU", function()
    local x = gpu.randn {3, 256, 128}
    for _, t in ipairs {x, x:t()} do
      for _, dims in ipairs {{1}, {2}, {3}, {1, 2, 3}} do
        assert(t:flip(dims):to("cpu"):eq(t:to("cpu"):flip(dims)):all():item())
      end
    end
    gpu.assert_close(x:silu(), gpu.reference.of(x.silu, x))
  end)

  it("ops reach past 2^31 elements", function()
    if gpu.memory().free < 24 << 30 then
      pending("needs 24 GiB")
    end
    local half = (1 << 30) + 8
    local t = gpu.ones({2, half}, {dtype = "i8"})
    t[{2, -2}] = -3
    local function last_two(result)
      local values = result:flatten():narrow(1, -2, 2):totable()
      result:free()
      return values
    end
    equal({t:argmin():item(), t:lt(0):any():item(), t:gt(0):all():item()}, {2 * half - 1, true, false})
    equal(t:view {2, 8, -1}:sum {dim = {2, 3}}:totable(), {half, half - 4})
    equal({last_two(t:relu()), last_two(~t), last_two(t << 1)}, {{0, 1}, {2, -2}, {-6, 2}})
    equal({t:flip {1, 2}[{1, 2}], t:roll(3)[{1, 2}], t:unfold(2, 4, 2)[{2, -1, 3}]}, {-3, -3, -3})
    equal({last_two(gpu.cat {t, t}), last_two(t:pad {0, 1})}, {{-3, 1}, {1, 0}})
    equal(last_two(t:view {2, 8, -1}:triu()), {-3, 1})
  end)
end)
