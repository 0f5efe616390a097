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

describe("the judge", function()
  local function with_reference(reference, dtype)
    return third:with {
      dtype = dtype,
      setup = function(p, draw)
        return {x = draw {p.n}, z = draw {p.n}, y = gpu.empty({p.n}, {dtype = p.dtype})}
      end,
      reference = function(d) return {y = reference(d.x, d.z)} end,
    }
  end

  --- The kinds that conformance, a race and a sweep give.
  local function kinds(problem, candidate)
    local row = gpu.sweep {problem = problem, params = {i = {1}}, run = candidate, isolate = false}.rows[1]
    return ("%s, %s, %s"):format(select(2, gpu.conformance(problem, candidate, HERE)).kind,
      gpu.race({a = candidate}, {problem = problem, isolate = false}).a.kind, row.kind)
  end

  it("tries a zero in one input against a value in another", function()
    local backward = with_reference(function(x, z) return gpu.where(x:gt(0), z, 0) end)
    assert(kinds(backward, function(d) d.y:copy(gpu.where(d.x:ge(0), d.z, 0)) end) == "wrong, wrong, wrong")
  end)

  it("does not take an equal mask for a replay", function()
    local above = with_reference(function(x, z) return x:gt(z):to(x.dtype) end)
    assert(kinds(above, function(d) d.y:copy(d.x:ge(d.z)) end) == "wrong, wrong, wrong")
  end)

  it("tries integers that need all their bits", function()
    for dtype, through in pairs {i32 = "f32", i64 = "i32", u32 = "i32"} do
      local copy = with_reference(function(x) return x end, dtype)
      assert(not gpu.conformance(copy, function(d) d.y:copy(d.x:to("f64"):to(through)) end, HERE), dtype)
      assert(gpu.conformance(copy, function(d) d.y:copy(d.x) end, HERE), dtype)
    end
  end)

  it("wants an output written, and not replaced", function()
    assert(kinds(third, function(d) d.y = d.x / 3 end) == "unwritten, unwritten, unwritten")
  end)

  it("lets a baseline replace an output, and checks the replacement", function()
    for divisor, expected in pairs {[3] = "ok", [4] = "wrong"} do
      local problem = third:with {baseline = function(d) d.y = d.x / divisor end, problems = {{n = 100}}}
      local function mine(d) d.y:copy(d.x / 3) end
      assert(gpu.race({mine = mine}, {problem = problem, max_time = 1e-3}).baseline.status == expected)
      local swept = gpu.sweep {problem = problem, params = {}, run = mine}
      assert(swept.baselines[1].status == expected)
    end
  end)

  it("does not let a predicate pass poison", function()
    local function near(y, d) return not (y - d.x):abs():gt(1e-3):any():item() end
    local lax = third:with {expect = function() return {y = near} end}
    assert(kinds(lax, function() end) == "unwritten, unwritten, unwritten")
  end)

  it("sees a stretch that is missing from a long mean", function()
    local mean_square = gpu.problem {
      sizes = {n = 1 << 17},
      setup = function(p, draw) return {x = draw {p.n}, y = gpu.empty {}} end,
      reference = function(d) return {y = (d.x * d.x):mean()} end,
    }
    assert(not gpu.conformance(mean_square, function(d, p)
      d.y:copy(((d.x * d.x):sum() - (d.x:narrow(1, 5000, 512) ^ 2):sum()) / p.n)
    end, HERE))
  end)

  it("allows for errors that a reference makes in Lua's numbers", function()
    local in_lua = with_reference(function(x)
      local values = x:totable()
      for i, value in ipairs(values) do
        values[i] = math.exp(math.sin(value)) * 3.3
      end
      return gpu.tensor(values, {dtype = "f64"})
    end):with {sizes = {n = {1, 8}}}
    assert(gpu.conformance(in_lua, function(d) d.y:copy(d.x:sin():exp() * 3.3) end, HERE))
  end)

  it("says that it could try no hard data on a setup that does not draw", function()
    local own = third:with {setup = function(p) return {x = gpu.randn {p.n}, y = gpu.empty {p.n}} end}
    support.assert_contains(tostring(gpu.judge(own, right, HERE)), "not checked: hard data")
  end)

  it("raises an error for a fault of the problem's own", function()
    for message, call in pairs {
      ["reference names 'Y', which setup did not make"] = function()
        gpu.conformance(third:with {reference = function(d) return {Y = d.x} end}, right, HERE)
      end,
      ["sweep: size 'n' has no value"] = function()
        gpu.sweep {problem = third:with {problems = {}}, params = {i = {1}}, run = right}
      end,
      ["race: n is 200, which is no multiple of 16"] = function()
        gpu.race({a = right}, {problem = third:with {multiple_of = {n = 16}}})
      end,
    } do
      gpu.assert_error(call, message)
    end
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

  it("gives data of nine kinds, no two alike", function()
    local seen = {}
    each_draw(function(draw)
      local t = draw {1000}
      seen[("%.0e %.0f %d"):format(t:abs():max():item(), t:mean():item(), t:eq(0):sum():item())] = true
    end)
    assert(#tables.sorted_keys(seen) == 9)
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
