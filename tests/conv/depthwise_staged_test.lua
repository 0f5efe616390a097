-- tuned's depthwise kernels that work in shared memory. Each case compiles a kernel of its own.
local cases = require "conv.cases"
local support = require "support"

support.needs_hopper()
before_each(function()
  gpu.seed(1)
  math.randomseed(1)
end)

for layout, kernel in pairs {first = "depthwise_whole_planes", last = "depthwise_tiles"} do
  describe(kernel, function()
    local function check(case)
      case.layout = layout
      cases.check_kernel(kernel, cases.depthwise(case))
    end

    it("takes every dtype, with patches and blocks that hang over the edges", function()
      for _, dtype in ipairs(cases.FLOATS) do
        check {{3, 184, 17, 19}, {3, 3}, padding = 1, bias = true, dtype = dtype}
      end
    end)

    it("takes filters up to 7x7, with strides and uneven padding", function()
      check {{2, 88, 30, 32}, {7, 7}, padding = 3, bias = true, dtype = "bf16"}
      check {{2, 20, 17, 28}, {5, 5}, padding = {{2, 1}, {1, 2}}, stride = 2, w = "gapped"}
      check {{1, 32, 9, 32}, {2, 3}, padding = {3, 0}, stride = {1, 2}, dtype = "f16"}
    end)

    it("takes padding wider than a block's share, and a single position", function()
      check {{2, 16, 3, 4}, {3, 3}, padding = {{20, 0}, {0, 30}}, bias = true}
      check {{2, 16, 7, 7}, {7, 7}, bias = true, dtype = "f64"}
    end)

    it("conforms", function()
      local stored = layout == "last" and "channels_last" or "rows"
      local used = false
      assert(gpu.conformance("conv2d", function(x, w, _, opts)
        opts.impl = "tuned"
        local launches = gpu.launches(function() gpu.conv2d(x, w, opts) end)
        used = used or launches[#launches].name:find(kernel, 1, true)
      end, {
        groups = "depthwise", multiple_of = {c = 16}, padding = 1, bias = true, isolate = false,
        layout = {x = stored, y = stored}, where = function(s) return s.r > 1 and s.n * s.h > 12 end,
      }))
      assert(used)
    end)

    it("takes random problems", function()
      for i = 1, 8 do
        local taps = {math.random(7), math.random(7)}
        local height, width = taps[1] + math.random(0, 14), taps[2] + math.random(0, 14)
        check {
          {math.random(2), 8 * math.random(4, 12), height, width},
          taps, stride = {math.random(2), math.random(2)}, bias = i % 3 > 0, dtype = cases.FLOATS[i % 4 + 1],
          padding = {{math.random(0, 4), math.random(0, 4)}, {math.random(0, 4), math.random(0, 4)}},
        }
      end
    end)
  end)
end

it("tiles take one axis, and views with gaps between their samples", function()
  cases.check_kernel("depthwise_tiles",
    cases.depthwise {{2, 40, 300}, {4}, padding = {{3, 0}}, bias = true, dtype = "bf16", layout = "last"})
  cases.check_kernel("depthwise_tiles",
    cases.depthwise {{3, 16, 9, 9}, {3, 3}, padding = 1, layout = "last_spaced"})
end)

it("what the TMA cannot address is still right", function()
  for _, case in ipairs {
    {{1, 3, 5, 5}, {3, 3}}, -- not a multiple of 16 bytes
    {{2, 16, 3, 6, 6}, {1, 3, 3}, stride = {3, 1, 1}}, -- planes that are skipped
    {{2, 16, 6, 6}, {3, 3}, x = "repeated", out = "last"},
    {{2, 16, 6, 6}, {3, 3}, x = "last", out = "first"},
  } do
    cases.check("tuned", cases.depthwise(case))
  end
end)
