-- What gpu.reference.of takes and gives, and the answers that it makes for a problem.
local derive = require "gpu.reference.derive"
local native = require "gpu.native"
local support = require "support"

local of, equal, passes, fails = gpu.reference.of, support.assert_equal, support.passes, support.fails

before_each(function() gpu.seed(1) end)

describe("gpu.reference.of", function()
  it("demands copies, transposes and maxima exactly", function()
    local x = gpu.randn {5, 7}
    for _, want in ipairs(of(function(t) return {t:t(), t:max(1), t:maximum(0), -t * 4, t:clone()} end, x)) do
      equal(want.bound:max():item(), 0)
    end
  end)

  it("carries errors through every kind of copy, and clears them on a write", function()
    local function copies(x)
      local y = (x / 3):view {1, 2, 2, 2}
      local assigned, filled, set, product = gpu.zeros(y.shape), y:clone(), y:clone(), gpu.zeros {2, 2}
      assigned[1] = y[1]
      set[{1, 1, 1, 1}] = 5
      gpu.gemm(y[{1, 1}], y[{1, 2}], {out = product:t()})
      local moved = {y:clone(), y:t():contiguous():t(), y:t():reshape {8}:view(y.shape):t(),
        y:channels_last(),
        gpu.tensor(y), y:to("cpu"), gpu.empty(y.shape):copy(y), assigned}
      return y, moved, filled:fill(1), set, product:t(), gpu.gemm(y[{1, 1}], y[{1, 2}])
    end
    local y, moved, filled, set, into_out, product = of(copies, gpu.randn {8})
    for _, want in ipairs(moved) do
      equal(want.bound:totable(), y.bound:totable())
    end
    equal(into_out.bound:totable(), product.bound:totable())
    assert(filled.bound:max():item() == 0 and set.bound[{1, 1, 1, 1}] == 0 and set.bound[{1, 1, 1, 2}] > 0)
  end)

  it("keeps the caller's tensors from code that works in place", function()
    local x, counts = gpu.ones {3}, gpu.ones({3}, {dtype = "i32"})
    local want = of(function(d) return {x = d.x:copy(d.x * 3), n = d.more[1]:fill(7)} end,
      {x = x, more = {counts}})
    equal({x[1], counts[1], want.x.value[1], want.n.value[1]}, {1, 1, 3, 7})
    gpu.assert_error(function() of(function() return x:fill(0) end) end, "may write only its arguments")
  end)

  it("widens captured tensors, lists its operands, and computes again from them", function()
    local x, w = gpu.ones({4}, {dtype = "f64"}), gpu.full({4}, 2, {dtype = "f16"})
    local _, want = of(function(t) return t, t * w / 3 + w end, x)
    assert(#want.operands == 2 and want.operands[1] == x and want.operands[2] == w and not want.named)
    assert(want.bound[1] > 1e-3)
    w:fill(3)
    equal(want.again().value[1], 4)
  end)

  it("falls back on the default tolerance when values pass through Lua", function()
    local x = gpu.rand {100}
    local want = of(function(t) return t * 0 + t:sum():item() end, x)
    assert(want.bound[1] >= 1e-5 * want.value[1] and not want.norm_bound)
    passes(x:sum(), of(function(t) return t:sum():item() end, x))
    assert(of(function(t) return t * t[1] end, x).norm_bound)
  end)

  it("ignores impl, and draws random numbers as outside", function()
    local function noisy(t)
      return t:sum {impl = "no such"} + gpu.rand({4}, {generator = gpu.generator(5)})
    end
    passes(4 + gpu.rand({4}, {generator = gpu.generator(5)}), of(noisy, gpu.ones {4}))
  end)

  it("nests", function()
    local x = gpu.randn {10}
    local nested = of(function(t) return gpu.reference.sum(of(t.exp, t), {order = "tree"}) end, x)
    equal(nested.bound:item(), of(function(t) return t:exp():sum() end, x).bound:item())
    gpu.assert_error(function() of(function() derive.answers(print, {}, {}) end) end, "inside a reference")
  end)

  it("ends the trace on any error", function()
    local x, planted = gpu.ones {2, 3}, {}
    assert(select(2, pcall(of, function() error(planted) end)) == planted)
    gpu.assert_error(function() of(function(t) return t + t:t() end, x) end, "reference_of_test.lua")
    gpu.assert_error(function() of(function(t) return (t:sum(3)) end, x) end, "sum: dim is 3")
    gpu.assert_error(function() of(function(t) return (t:bitcast("i32")) end, x) end, "floats in f64")
    gpu.assert_error(coroutine.wrap(function() of(coroutine.yield) end), "yield")
    assert(not native.is_tracing() and gpu.ones {1}.dtype == "f32")
  end)

  it("names what is wrong with its arguments and results", function()
    gpu.assert_error(function() of(gpu.ones {1}) end, "reference.of: fn must be a function")
    gpu.assert_error(function() of(function() end) end, "reference.of: fn must return a tensor")
    gpu.assert_error(function() of(function() return "x" end) end, "each result must be a tensor")
    local freed = gpu.ones {1}
    freed:free()
    gpu.assert_error(function() of(freed.abs, freed) end, "reference.of: the tensor has been freed")
  end)

  it("frees the temporaries of its rules at once", function()
    local x = gpu.randn {64, 1024}
    collectgarbage()
    collectgarbage("stop")
    local before = gpu.memory().used
    of(function(t) return t:exp() / t:exp():sum {dim = 2, keepdim = true} end, x)
    local copies = (gpu.memory().used - before) / (8 * x:numel())
    collectgarbage("restart")
    assert(copies < 8.5, copies) -- three results of ops with their shadows, the value and the bound
  end)
end)

describe("a problem's answers", function()
  it("are finished for each output's dtype, which does not make the problem a 16-bit one", function()
    local d = {a = gpu.randn {8, 64}, half = gpu.empty({8, 8}, {dtype = "f16"}), full = gpu.empty {8, 8}}
    d.n = 3
    local function reference(data, p)
      local y = gpu.gemm(data.a / data.n, data.a:t()) * p.scale
      return {half = y, full = y, count = 5, list = {1, 2}}
    end
    local answers, got = derive.answers(reference, d, {scale = 2}), reference(d, {scale = 2}).full
    passes(got:to("f16"), answers.half)
    fails(got:to("f16"):to("f32"), answers.full)
    equal({answers.count.value:item(), answers.list.value:totable()}, {5, {1, 2}})
    local slack = derive.answers(reference, d, {scale = 2}, {slack = 3}).full
    gpu.assert_close(slack.bound, answers.full.bound * 3)
  end)

  it("include expectations and predicates as they are, with the data as they were", function()
    local d, ready = {x = gpu.ones {2}}, gpu.approx(1)
    local answers = derive.answers(function(data)
      return {ready = ready, test = function() return data.x[1] end}
    end, d, {})
    d.x:fill(2)
    assert(answers.ready == ready and answers.test() == 1)
    gpu.assert_error(function() derive.answers(function(data) return data.x end, d, {}) end, "of outputs")
  end)
end)
