local support = require "support"

local equal = support.assert_equal
local NAN = 0 / 0

for _, impl in ipairs {"reference", gpu.device() ~= "cpu" and "tuned" or "auto"} do
  describe("with " .. impl, function()
    local opts = {impl = impl}

    it("each reduction gives its textbook value", function()
      local t = gpu.tensor({{3, -4}, {1, 2}}, {dtype = "f64"})
      for name, want in pairs {
        sum = 2, mean = 0.5, prod = -24, min = -4, max = 3, amax = 4, norm1 = 10, norm2 = math.sqrt(30),
        var = 29 / 3, argmax = 1,
      } do
        gpu.assert_close(t[name](t, opts):to("f64"), gpu.tensor(want, {dtype = "f64"}))
      end
    end)

    it("one dimension can be reduced, and kept", function()
      local t = gpu.arange(1, 6):view {2, 3}
      equal(t:sum(1, opts):totable(), {5, 7, 9})
      equal(t:sum {dim = -1, keepdim = true, impl = impl}:totable(), {{6}, {15}})
      equal(t:t():argmax(1, opts):totable(), {3, 3})
    end)

    it("max and min give NaN wherever it is", function()
      for _, n in ipairs {3, 5000} do
        for _, place in ipairs {1, n // 2 + 1, n} do
          local t = gpu.arange(1, n)
          t[place] = NAN
          assert(t:max(opts):isnan():item() and t:min(opts):isnan():item())
          equal(t:argmax(opts):item(), place)
        end
      end
    end)

    it("integers sum in 64 bits", function()
      local sum = gpu.full({1000}, -128, {dtype = "i8"}):sum(opts)
      equal({sum.dtype, sum:item()}, {"i64", -128000})
    end)

    it("the variance survives a large mean", function()
      equal(gpu.tensor({1e9 + 1, 1e9 + 2, 1e9 + 3}, {dtype = "f64"}):var(opts):item(), 1)
    end)

    it("nothing sums to 0, and has no maximum", function()
      equal(gpu.empty {0, 2}:sum(1, opts):totable(), {0, 0})
      equal(gpu.empty {0}:prod(opts):item(), 1)
      gpu.assert_error(function() gpu.empty {0}:max(opts) end, "max: ")
    end)
  end)
end

it("2e7 ones in f32 sum to 2e7", function()
  equal(gpu.ones {2e7}:sum():item(), 2e7)
end)

describe("tuned", function()
  support.needs_gpu()

  it("agrees with the CPU along every dimension of awkward shapes and views", function()
    local shapes = {{1, 70001}, {70001, 1}, {3, 1000}, {5000, 8}, {257, 264}, {7, 33, 16}, {40, 3, 129}}
    for _, dtype in ipairs {"f32", "f16", "i8"} do
      for _, shape in ipairs(shapes) do
        local t = gpu.randint(-1, 1, shape, {dtype = dtype})
        local here = t:to("cpu")
        for _, view in ipairs {
          function(x) return x end,
          function(x) return x:t() end,
          function(x) return shape[2] > 4 and x:narrow(2, 2, shape[2] - 4) or x end,
        } do
          for dim = 1, #shape do
            for _, name in ipairs {"sum", "argmax"} do
              local got, want = t[name](view(t), dim, {impl = "tuned"}), t[name](view(here), dim)
              local case = ("%s(%d) of %s %s"):format(name, dim, dtype, table.concat(shape, "x"))
              assert(got:to("cpu"):ne(want):sum():item() == 0, case)
            end
          end
        end
      end
    end
  end)
end)
