-- tuned's kernels for filters that see one channel each. Each case compiles a kernel of its own, so they
-- are few, and each is awkward in several ways.
local cases = require "conv.cases"
local support = require "support"

before_each(function() gpu.seed(1) end)

--- Completes a case of {x's shape, a filter's sizes}, with `multiplier` filters a channel.
local function depthwise(case)
  local channels = case[1][2]
  case[2], case.groups = {channels * (case.multiplier or 1), 1, table.unpack(case[2])}, channels
  return case
end

local function check_with(kernel, case)
  local launches = gpu.launches(function() cases.check("tuned", depthwise(case)) end)
  for _, launch in ipairs(launches) do
    if launch.name:find(kernel .. "<", 1, true) then
      return
    end
  end
  error(kernel .. " was not launched")
end

for layout, kernel in pairs {first = "depthwise_planes", last = "depthwise_channels_last"} do
  describe(kernel, function()
    support.needs_gpu()

    local function check(case)
      case.layout = layout
      check_with(kernel, case)
    end

    it("takes every dtype, with patches that hang over the edges", function()
      for _, dtype in ipairs {"f16", "bf16", "f32", "f64"} do
        check {{3, 70, 9, 24}, {3, 3}, padding = 1, bias = true, dtype = dtype}
      end
    end)

    it("takes filters up to 7x7, with strides and uneven padding", function()
      check {{2, 48, 4, 16}, {7, 7}, padding = 3, dtype = "bf16"}
      check {{2, 5, 17, 28}, {5, 5}, padding = {{2, 1}, {1, 2}}, stride = 2}
      check {{1, 24, 9, 32}, {2, 3}, padding = {3, 0}, stride = {1, 2}, dtype = "f16"}
    end)

    it("takes dilation, also past the size of the result", function()
      check {{2, 6, 20, 23}, {3, 3}, dilation = {2, 3}, stride = {2, 1}, padding = 2}
      check {{2, 6, 12, 12}, {3, 3}, dilation = 5, dtype = "f64"}
    end)

    it("takes several filters a channel, and one axis", function()
      check {{2, 4, 3, 8}, {3, 3}, multiplier = 3, padding = 1, bias = true, dtype = "f16"}
      check {{2, 33, 100}, {4}, padding = {{3, 0}}, bias = true}
    end)

    it("takes views, and an input in the other layout", function()
      for _, x in ipairs {layout .. "_shifted", "gapped", layout == "first" and "last" or "first"} do
        check {{2, 8, 3, 8}, {3, 3}, padding = 1, dtype = "f16",
          x = x, w = "gapped", out = layout .. "_cropped"}
      end
    end)
  end)
end

local function plan_layer(arch, dtype, taps, stride, channels_last)
  return support.plan(arch, function()
    local x = channels_last and gpu.empty({8, 56, 56, 96}, {dtype = dtype}):permute {1, 4, 2, 3}
      or gpu.empty({8, 96, 56, 56}, {dtype = dtype})
    gpu.conv2d(x, gpu.empty({96, 1, taps, taps}, {dtype = dtype}),
      {groups = 96, stride = stride, padding = taps // 2, impl = "tuned"})
  end)
end

it("the depthwise kernels compile with their hungriest patches, with no spill", function()
  for _, channels_last in ipairs {false, true} do
    support.assert_no_spills(plan_layer("sm_90a", "bf16", 3, 1, channels_last))
    support.assert_no_spills(plan_layer("sm_90a", "f32", 7, 1, channels_last))
    support.assert_no_spills(plan_layer("sm_90a", "f64", 7, 2, channels_last))
    support.assert_no_spills(plan_layer("sm_80", "f32", 3, 1, channels_last))
  end
end)

it("larger filters and strides, and integers, go to other kernels", function()
  for _, layer in ipairs {{"f32", 9, 1}, {"f32", 3, 3}, {"i8", 3, 1}} do
    assert(not plan_layer("sm_90a", table.unpack(layer))[1].name:find("depthwise"))
  end
end)
