-- tuned's depthwise kernels that work in global memory, and the choice among all of them. Each case compiles
-- a kernel of its own, so they are few, and each is awkward in several ways.
local cases = require "conv.cases"
local support = require "support"

before_each(function() gpu.seed(1) end)

-- Each case has something that keeps it from the kernels that work in shared memory.
for layout, kernel in pairs {first = "depthwise_planes", last = "depthwise_channels_last"} do
  describe(kernel, function()
    support.needs_gpu()

    local function check(case)
      case.layout = layout
      cases.check_kernel(kernel, cases.depthwise(case))
    end

    it("takes every dtype, with patches that hang over the edges", function()
      for _, dtype in ipairs(cases.FLOATS) do
        check {{3, 71, 9, 24}, {3, 3}, padding = 1, bias = true, dtype = dtype, x = layout .. "_spaced"}
      end
      check {{3, 70, 9, 24}, {3, 3}, padding = 1, bias = true, dtype = "bf16", x = layout .. "_spaced"}
    end)

    it("takes filters up to 7x7, with strides and uneven padding", function()
      check {{2, 48, 4, 16}, {7, 7}, padding = 3, dtype = "bf16", x = layout .. "_shifted"}
      check {{2, 5, 17, 28}, {5, 5}, padding = {{2, 1}, {1, 2}}, stride = 2, x = layout .. "_spaced"}
      check {{2, 24, 9, 32}, {2, 3}, padding = {3, 0}, stride = {1, 2}, dtype = "f16",
        x = layout .. "_spaced"}
    end)

    it("takes dilation, also past the size of the result", function()
      check {{2, 6, 20, 23}, {3, 3}, dilation = {2, 3}, stride = {2, 1}, padding = 2}
      check {{2, 6, 12, 12}, {3, 3}, dilation = 5, dtype = "f64"}
    end)

    it("takes several filters a channel, and one axis", function()
      check {{2, 4, 3, 8}, {3, 3}, multiplier = 3, padding = 1, bias = true, dtype = "f16"}
      check {{2, 33, 100}, {4}, padding = {{3, 0}}, bias = true, x = layout .. "_spaced"}
    end)

    it("takes views, and an input in the other layout", function()
      for _, x in ipairs {layout .. "_shifted", "gapped", layout == "first" and "last" or "first"} do
        check {{2, 8, 3, 8}, {3, 3}, padding = 1, dtype = "f16",
          x = x, w = "gapped", out = layout .. "_cropped"}
      end
    end)
  end)
end

--- `layer` is {channels, size, taps, stride}, with a dtype and any of last = true and a dilation.
local function plan(layer, arch)
  local channels, size, taps, stride = table.unpack(layer)
  local opts = {dtype = layer.dtype}
  return support.plan(arch or "sm_90a", function()
    local x = layer.last and gpu.empty({32, size, size, channels}, opts):permute {1, 4, 2, 3}
      or gpu.empty({32, channels, size, size}, opts)
    gpu.conv2d(x, gpu.empty({channels, 1, taps, taps}, opts),
      {groups = channels, stride = stride, dilation = layer.dilation, padding = taps // 2, impl = "tuned"})
  end)
end

local function assert_kernel(name, layer, arch)
  local launches = plan(layer, arch)
  support.assert_equal({#launches, launches[1].name:match("^[%w_]+")}, {1, name})
  support.assert_no_spills(launches)
end

it("Hopper stages dense layers in shared memory, and the hungriest patches do not spill", function()
  for name, last in pairs {depthwise_whole_planes = false, depthwise_tiles = true} do
    assert_kernel(name, {96, 56, 3, dtype = "bf16", last = last})
    assert_kernel(name, {96, 56, 7, dtype = "bf16", last = last})
    assert_kernel(name, {96, 56, 7, 2, dtype = "f64", last = last})
  end
end)

it("other layers and GPUs work in global memory, and the hungriest patches do not spill", function()
  assert_kernel("depthwise_planes", {96, 224, 3, dtype = "bf16"})
  assert_kernel("depthwise_planes", {96, 74, 5, dtype = "bf16"})
  assert_kernel("depthwise_planes", {96, 112, 7, dtype = "f32"})
  assert_kernel("depthwise_planes", {96, 112, 7, 2, dtype = "f64"})
  assert_kernel("depthwise_planes", {96, 56, 3, dtype = "f32"}, "sm_80")
  assert_kernel("depthwise_channels_last", {16, 56, 3, dtype = "bf16", last = true})
  assert_kernel("depthwise_channels_last", {96, 56, 7, dtype = "f32", dilation = 2, last = true})
  assert_kernel("depthwise_channels_last", {97, 56, 7, 2, dtype = "f64", last = true})
  assert_kernel("depthwise_channels_last", {96, 56, 3, dtype = "f32", last = true}, "sm_80")
end)

it("sequences of many lengths share a kernel", function()
  local names, count = {}, 0
  for _, launch in ipairs(support.plan("sm_90a", function()
    for length = 100, 140, 4 do
      gpu.conv1d(gpu.empty {8, 64, length}, gpu.empty {64, 1, 4}, {groups = 64, padding = {{3, 0}}})
    end
  end)) do
    count, names[launch.name] = count + (names[launch.name] and 0 or 1), true
  end
  support.assert_equal(count, 1)
end)

it("larger filters and strides, and integers, go to other kernels", function()
  for _, layer in ipairs {{96, 56, 9}, {96, 56, 3, 3}, {96, 56, 3, dtype = "i8"}} do
    assert(not plan(layer)[1].name:find("depthwise"))
  end
end)
