-- gpu.problem: its fields, the data that it draws and the sizes that it is tried at.
local draws = require "gpu.problem.draws"
local sizes = require "gpu.problem.sizes"
local support = require "support"
local tables = require "gpu.tables"

local SPEC = {
  name = "third",
  sizes = {n = {1, 300}},
  problems = {{n = 200}},
  setup = function(p, draw) return {x = draw {p.n}, y = gpu.empty({p.n}, {dtype = p.dtype})} end,
  reference = function(d) return {y = d.x / 3} end,
}
local third = gpu.problem(SPEC)
local HERE = {isolate = false}

local function right(d)
  d.y:copy(d.x / 3)
end

describe("gpu.problem", function()
  it("refuses a bad spec, and names the cause", function()
    for message, changes in pairs {
      ["needs either 'reference' or 'expect', and got both"] = {expect = print},
      ["sizes.n must be a range"] = {sizes = {n = {1, 2, 3}}},
      ["sizes.n[2] must be at least 9"] = {sizes = {n = {9, 1}}},
      ["multiple_of: unknown option 'm'"] = {multiple_of = {m = 2}},
      ["(did you mean 'reference'?)"] = {refrence = print},
      ["signature[1] must be a string"] = {signature = {1}},
      ["vary.n must be a list of values, for a parameter that is no size"] = {vary = {n = {1}}},
    } do
      gpu.assert_error(function() gpu.problem(tables.merge(SPEC, changes)) end, message)
    end
  end)

  it("makes variants that leave it as it was", function()
    local variant = third:with {dtype = "bf16", sizes = {m = 3}, expect = print}
    support.assert_equal(variant.sizes, {n = {1, 300}, m = {3, 3}})
    assert(variant.dtype == "bf16" and not variant.reference and third.dtype == "f32" and third.reference)
  end)

  it("is refused if its answer does not depend on its inputs, or is never finite", function()
    for message, reference in pairs {
      ["does not depend on the inputs"] = function(d) return {y = d.x * 0} end,
      ["NaN whatever is drawn"] = function(d) return {y = (-1 - d.x * d.x):sqrt()} end,
      ["must return a table of outputs"] = function(d) return d.x end,
    } do
      local problem = third:with {reference = reference}
      gpu.assert_error(function() gpu.conformance(problem, right, HERE) end, message)
      gpu.assert_error(function() gpu.race({a = right}, {problem = problem, isolate = false}) end, message)
    end
  end)

  it("skips the draws whose answer is not finite", function()
    local logs = third:with {reference = function(d) return {y = d.x:log()} end}
    assert(gpu.conformance(logs, function(d)
      assert(d.x:min():item() > 0)
      d.y:copy(d.x:log())
    end, HERE))
  end)

  it("holds a candidate to the bounds of its dtype", function()
    local function rough(d) d.y:copy((d.x / 3):to("bf16")) end
    assert(select(2, gpu.conformance(third, rough, HERE)).kind == "precision")
    assert(gpu.conformance(third:with {dtype = "bf16"}, rough, HERE))
  end)

  it("takes a predicate where many answers are right", function()
    local any_largest = third:with {
      setup = function(p, draw) return {x = draw {p.n}, at = gpu.empty({}, {dtype = "i64"})} end,
      expect = function(d)
        local largest = d.x:max():item()
        return {at = function(at, data) return at:item() >= 1 and data.x[at:item()] == largest end}
      end,
    }
    assert(gpu.conformance(any_largest, function(d) d.at:copy(d.x:argmax()) end, HERE))
    assert(not gpu.conformance(any_largest, function(d) d.at:fill(1) end, HERE))
  end)
end)

describe("draw", function()
  local function each_draw(visit)
    for _, kind in ipairs(draws.KINDS) do
      visit(draws.new(kind, function() return "f32" end, 7), kind.name)
    end
  end

  it("keeps within its limits, in every dtype", function()
    each_draw(function(draw, name)
      for _, limits in ipairs {{min = 0}, {max = -1}, {min = 1, max = 9}, {min = 5, max = 5}} do
        for _, dtype in ipairs {"f16", "bf16", "f32", "f64", "i8", "i32", "i64"} do
          local t = draw({5, 40}, tables.merge(limits, {dtype = dtype}))
          local low, high = t:min():item(), t:max():item()
          assert(t.dtype == dtype and low >= (limits.min or low) and high <= (limits.max or high), name)
        end
      end
    end)
  end)

  it("gives data of eight kinds, no two alike", function()
    local seen = {}
    each_draw(function(draw)
      local t = draw {1000}
      seen[("%.0e %.0f %d"):format(t:abs():max():item(), t:mean():item(), t:eq(0):sum():item())] = true
    end)
    assert(#tables.sorted_keys(seen) == 8)
  end)

  it("refuses bad limits", function()
    local draw = draws.new(draws.KINDS[1], function() return "i32" end, 1)
    gpu.assert_error(function() draw({2}, {min = 2, max = 1}) end, "min is 2, which is above max")
    gpu.assert_error(function() draw({2}, {min = 0.5}) end, "option 'min', for i32, must be an integer")
    gpu.assert_error(function() draw(2) end, "the shape must be a table")
  end)
end)

describe("the sizes of conformance", function()
  it("meet every limit, and include the ends of each range", function()
    math.randomseed(3)
    for _ = 1, 30 do
      local unit, least, most = 1 << math.random(0, 3), math.random(40), math.random(64, 900)
      local problem = third:with {sizes = {m = {least, most}, n = {1, 50}}, multiple_of = {m = unit},
        where = function(p) return p.n ~= 17 end}
      local found = {}
      for _, p in ipairs(sizes.list(problem, true)) do
        assert(p.m >= least and p.m <= most and p.m % unit == 0 and p.n <= 50 and p.n ~= 17)
        found[p.m] = true
      end
      assert(found[most // unit * unit] and found[(least + unit - 1) // unit * unit])
    end
  end)

  it("shrink to the least that fails", function()
    local rows = third:with {
      sizes = {n = {1, 100}, m = {1, 100}},
      setup = function(p, draw) return {x = draw {p.m, p.n}, y = gpu.empty {p.m, p.n}} end,
    }
    local _, report = gpu.conformance(rows, function(d, p)
      d.y:narrow(2, 1, math.min(p.n, 40)):copy(d.x:narrow(2, 1, math.min(p.n, 40)) / 3)
    end, HERE)
    support.assert_equal({report.kind, report.shape}, {"unwritten", {m = 1, n = 41}})
  end)
end)
