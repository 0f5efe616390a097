-- The derived bounds of indexing and sorting: right f32 computations pass, and planted errors fail.
local derive = require "gpu.reference.derive"
local support = require "support"

local of, equal = gpu.reference.of, support.assert_equal

before_each(function() gpu.seed(1) end)

local function indices(values)
  return gpu.tensor(values, {dtype = "i64"})
end

local function fails(got, want)
  assert(not gpu.check(got, want), "a wrong result passed")
end

local function is_free(want)
  return want.bound:gt(0):to("u8"):totable()
end

--- Two computations of x / 3, which round differently.
local function third(x)
  return x / 3
end

local function other_third(x)
  return x * 0.7 - x * (0.7 - 1 / 3)
end

describe("gather", function()
  it("is exact on exact values, and carries each element's own bound", function()
    local x, index = gpu.randn {4, 9}, gpu.randint(1, 9, {4, 5})
    equal(of(x.gather, x, 2, index).bound:amax():item(), 0)
    local all = of(x.exp, x).bound
    gpu.assert_close(of(function(t) return t:exp():gather(-1, index) end, x).bound, all:gather(2, index))
    local selected = of(function(t) return t:exp():index_select(-1, index[1]) end, x)
    gpu.assert_close(selected.bound, all:index_select(2, index[1]))
  end)

  it("allows a neighbour only where a computed index is at a step", function()
    local lookup = gpu.tensor {10, 11, 12, 13, 1000}
    local want = of(function(x) return lookup:gather(1, third(x):to("i64") + 1) end, gpu.tensor {4, 6})
    gpu.assert_close(gpu.tensor {11, 11}, want)
    fails(gpu.tensor {12, 12}, want)
    fails(gpu.tensor {11, 1000}, want)
  end)

  it("allows any element where an index is free", function()
    local payload = gpu.tensor {{5, 6, 7, 8}, {5, 6, 7, 8}}
    local want = of(function(x) return payload:gather(2, x:argmax {dim = 2, keepdim = true}) end,
      gpu.tensor {{1, 0, 0, 1}, {0, 1, 0, 0}})
    gpu.assert_close(gpu.tensor {{8}, {6}}, want)
    fails(gpu.tensor {{5}, {7}}, want)
  end)

  it("reports an index of 0", function()
    local x = gpu.ones {3}
    gpu.assert_error(function() of(x.gather, x, 1, indices {0}) end, "(indices start at 1)")
  end)
end)

describe("scatter", function()
  it("allows any of the rivals for a slot, and nothing else elsewhere", function()
    local d = {x = gpu.zeros {3}, source = gpu.tensor {1, 2, 3}, index = indices {1, 3, 1}}
    local function reference(data) return {y = data.x:scatter(1, data.index, data.source)} end
    for _, model in ipairs {{}, {integers = true, exact = true}} do
      local want = derive.answers(reference, d, {}, model).y
      gpu.assert_close(gpu.tensor {1, 0, 2}, want)
      gpu.assert_close(gpu.tensor {3, 0, 2}, want)
      equal(is_free(want), {1, 0, 0})
    end
  end)

  it("replaces the bounds of what it overwrites", function()
    local x = gpu.rand {3}
    equal(is_free(of(function(t) return t:exp():scatter(1, indices {2}, t) end, x)), {1, 0, 1})
    equal(is_free(of(function(t) return t:scatter(1, indices {2}, t:exp()) end, x)), {0, 1, 0})
  end)

  it("allows a one-hot vector its other tie", function()
    local function one_hot(x) return gpu.zeros {2, 3}:scatter(2, x:argmax {dim = 2, keepdim = true}, 1) end
    local want = of(one_hot, gpu.tensor {{1, 0, 1}, {0, 1, 0}})
    gpu.assert_close(gpu.tensor {{0, 0, 1}, {0, 1, 0}}, want)
    fails(gpu.tensor {{1, 0, 0}, {1, 0, 0}}, want)
  end)
end)

describe("scatter_add", function()
  local function sums(index, terms)
    return gpu.zeros {5}:scatter_add(1, index, terms)
  end

  it("allows any order, even all the negative terms first", function()
    for _, count in ipairs {10, 1000, 50000} do
      local normal = gpu.randn {count}
      for _, terms in ipairs {normal, normal:abs(), normal + 100, normal * 1e-6, normal * 0 + 0.1} do
        local index = gpu.randint(1, 4, {count})
        local want = of(sums, index, terms)
        for _, by in ipairs {terms, -terms:abs(), gpu.rand {count}} do
          local _, order = by:sort()
          gpu.assert_close(sums(index:gather(1, order), terms:gather(1, order)), want)
        end
        equal(want.bound[5], 0)
      end
    end
  end)

  it("refuses a lost term, terms in f16, and lost updates", function()
    local index, terms = gpu.randint(1, 5, {2000}), gpu.randn {2000}
    local want = of(sums, index, terms)
    fails(sums(index[{{2, -1}}], terms[{{2, -1}}]), want)
    fails(sums(index, terms:to("f16"):to("f32")), want)
    fails(gpu.zeros {5}:scatter(1, index, terms), want)
  end)

  it("carries the terms' errors into an embedding's gradient", function()
    local index, rows = gpu.randint(1, 6, {40}), gpu.randn {40, 8}
    local function gradient(x) return gpu.ones {6, 8}:index_add(1, index, x:to("bf16"):to("f32")) end
    gpu.assert_close(gpu.ones {6, 8}:index_add(1, index, rows), of(gradient, rows))
    fails(gradient(rows), of(function(x) return gpu.ones {6, 8}:index_add(1, index, x) end, rows))
  end)

  it("warns where many terms could be missing, and is exact on small integers", function()
    local d = {index = gpu.randint(1, 1, {50000}), terms = gpu.randint(1, 3, {50000}, {dtype = "f32"})}
    local function reference(data) return {y = sums(data.index, data.terms)} end
    support.assert_contains(derive.answers(reference, d, {}).y.blind, "cannot tell a sum")
    equal(derive.answers(reference, d, {}, {integers = true, exact = true}).y.bound:amax():item(), 0)
  end)
end)

describe("bincount", function()
  it("is exact on exact indices", function()
    local index = gpu.randint(1, 4, {7, 30})
    local want = of(index.bincount, index, 4)
    equal({want.value:totable(), is_free(want)}, {index:bincount(4):totable(), {0, 0, 0, 0}})
  end)

  it("lets only a value on the edge of a bin fall either way", function()
    local want = of(function(x) return (third(x):to("i64") + 1):bincount(6) end, gpu.tensor {1, 6, 16, 16})
    gpu.assert_close(indices {1, 0, 1, 0, 0, 2}, want)
    gpu.assert_close(indices {1, 1, 0, 0, 0, 2}, want)
    fails(indices {1, 0, 1, 0, 0, 1}, want)
    fails(indices {1, 2, 1, 0, 0, 2}, want)
  end)
end)

describe("sort and topk", function()
  it("want exact values in their stable order, but topk takes any of a tie", function()
    local x = gpu.tensor {2, 5, 2, 1, 7}
    local values, order = of(x.sort, x)
    equal({is_free(values), is_free(order)}, {{0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}})
    values, order = of(x.topk, x, 3)
    equal({is_free(values), is_free(order)}, {{0, 0, 0}, {0, 0, 1}})
    gpu.assert_close(indices {5, 2, 3}, order)
    equal(is_free(select(2, of(x.topk, x:to("i32"), 2, {largest = false}))), {0, 1})
  end)

  it("free the indices of computed values only where their bounds overlap", function()
    local x = gpu.tensor {{1 + 2 ^ -23}, {9}, {1}, {-4}}
    for _, descending in ipairs {false, true} do
      local _, order = of(function(t) return third(t):sort(1, {descending = descending}) end, x)
      equal(is_free(order), {{0}, {1}, {1}, {0}})
    end
  end)

  it("pass another rounding of close values, with what is gathered by their order", function()
    local x, payload = (gpu.rand {3, 2000} * 0.01 + 1):maximum(1.0001), gpu.randn {3, 2000}
    for _, descending in ipairs {false, true} do
      local function by(divide, t)
        local values, order = divide(t):sort(2, {descending = descending})
        return {values, order, payload:gather(2, order)}
      end
      local want, got = of(by, third, x), by(other_third, x)
      assert(got[2]:to("f64"):ne(want[2].value:to("f64")):sum():item() > 0)
      for i = 1, 3 do
        gpu.assert_close(got[i], want[i])
      end
      fails(by(third, x:to("f16"):to("f32"))[1], want[1])
    end
  end)

  it("let an uncertain value displace an exact one", function()
    local function mixed(x) return gpu.where(x:lt(1.001), x, x:to("bf16"):to("f32")):sort() end
    local values = of(mixed, gpu.tensor {1.0001, 1.002, 0.5})
    gpu.assert_close(gpu.tensor {0.5, 1.0001, 1.002}, values)
    equal(is_free(values), {0, 1, 1})
  end)

  it("take NaN, infinities, one element and none", function()
    local x = gpu.tensor {0 / 0, 3, -math.huge, math.huge, 6}
    local function top(t) return third(t):topk(#t) end
    for _, part in ipairs {x, x:narrow(1, 2, 1), x:narrow(1, 1, 0)} do
      local values, order = of(top, part)
      gpu.assert_close((top(part)), values)
      equal({order.value:totable(), order.bound:sum():item()}, {select(2, top(part)):totable(), 0})
    end
  end)
end)
