-- The ops along rows on every kind of view, on either device.
local cases = require "rows.cases"
local support = require "support"

local equal = support.assert_equal

before_each(function() gpu.seed(1) end)

local function nan_count(t)
  return t:isnan():sum():item()
end

for _, name in ipairs(cases.NAMES) do
  describe(name, function()
    it("takes each dimension of a permuted tensor", function()
      for dim = 1, 3 do
        cases.check_random(name, gpu.empty {5, 6, 7}:permute {2, 3, 1}, {dim = dim})
      end
    end)

    it("takes a tensor whose strides do not fold, as input and as out", function()
      local function gapped() return gpu.empty {3, 4, 5, 6}:narrow(2, 2, 3):narrow(3, 1, 3) end
      local out = name == "logsumexp" and gapped():select(4, 2) or gapped()
      assert(rawequal(cases.check_random(name, gapped(), {out = out}), out))
      cases.check_random(name, gapped(), {})
    end)

    it("takes an expanded tensor, and a strided w and b", function()
      local both = gpu.randn {6, 2}
      local x = cases.fill(name, gpu.empty {6, 1}):expand {6, 6}
      for dim = 1, 2 do
        cases.check(name, x, {dim = dim, w = both:select(2, 1), b = both:select(2, 2)})
      end
    end)

    it("takes one element, a scalar and nothing", function()
      cases.check_random(name, gpu.empty {1, 1}, {})
      equal(cases.check(name, gpu.full({}, 3), {}).shape, {})
      equal(cases.check(name, gpu.empty {0, 3}, {}).shape, name == "logsumexp" and {0} or {0, 3})
      local of_nothing = name == "logsumexp" and -math.huge or {}
      equal(cases.check(name, gpu.empty {2, 0}, {}):totable(), {of_nothing, of_nothing})
    end)

    if name ~= "logsumexp" then
      it("writes all of out and nothing beside it, also in place", function()
        local x, buffer = cases.inset({5, 7}, "f32", 3)
        cases.check_random(name, gpu.empty {5, 7}, {out = x})
        cases.check_random(name, x, {out = x})
        equal(nan_count(buffer), 5 * 6)
      end)
    end

    it("runs in a graph", function()
      local x = cases.fill(name, gpu.empty {5, 7})
      local opts = {out = cases.call(name, x)}
      local graph = gpu.graph(function() cases.call(name, x, nil, nil, opts) end)
      cases.fill(name, x)
      graph:launch()
      equal(opts.out:totable(), cases.call(name, x):totable())
    end)
  end)
end
