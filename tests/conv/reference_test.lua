-- The CPU's reference, which judges the other implementations, and gpu.reference.
local cases = require "conv.cases"
local support = require "support"

before_each(function()
  gpu.seed(1)
  math.randomseed(1)
end)

--- Calls `visit` with every index of a shape.
local function for_each_index(shape, visit, index)
  index = index or {}
  if #index == #shape then
    return visit(index)
  end
  for i = 1, shape[#index + 1] do
    index[#index + 1] = i
    for_each_index(shape, visit, index)
    index[#index] = nil
  end
end

--- One output, by the definition.
local function output_at(x, w, case, place)
  local channels, filters = w.shape[2], w.shape[1] // case.groups
  local sum = 0
  for_each_index({table.unpack(w.shape, 2)}, function(tap)
    local source = {place[1], (place[2] - 1) // filters * channels + tap[1]}
    for axis = 1, #place - 2 do
      local i = (place[axis + 2] - 1) * case.stride[axis] + (tap[axis + 1] - 1) * case.dilation[axis]
        - case.padding[axis][1] + 1
      if i < 1 or i > case[1][axis + 2] then
        return
      end
      source[axis + 2] = i
    end
    sum = sum + x[source] * w[{place[2], table.unpack(tap)}]
  end)
  return sum
end

local function check_by_definition(case, dtype)
  local opts = {dtype = dtype, device = "cpu"}
  local x, w = gpu.randint(-2, 2, case[1], opts), gpu.randint(-2, 2, case[2], opts)
  local bias = gpu.randint(-9, 9, {case[2][1]}, {dtype = dtype == "i8" and "i32" or dtype, device = "cpu"})
  local out = cases.op(case[1])(x, w, cases.options(case, {bias = bias, impl = "reference"}))
  for axis, padding in ipairs(case.padding) do
    local room = case[1][axis + 2] + padding[1] + padding[2] - (case[2][axis + 2] - 1) * case.dilation[axis]
    assert(out.shape[axis + 2] == math.ceil(room / case.stride[axis]))
  end
  for_each_index(out.shape, function(place)
    support.assert_equal(out[place], output_at(x, w, case, place) + bias[place[2]])
  end)
end

describe("the CPU's reference", function()
  for axes = 1, 3 do
    it(("agrees with the definition along %d axes"):format(axes), function()
      for _, dtype in ipairs(cases.DTYPES) do
        check_by_definition(cases.random(axes), dtype)
      end
    end)
  end

  it("agrees with the definition on a long row", function()
    local case = {{1, 2, 300}, {1, 2, 3}, groups = 1, stride = {2}, dilation = {70}, padding = {{135, 140}}}
    check_by_definition(case, "f32")
  end)

  it("does not flip the filter", function()
    local x, w = gpu.tensor({{{1, 2, 3}}}, {device = "cpu"}), gpu.tensor({{{1, 10}}}, {device = "cpu"})
    support.assert_equal(gpu.conv1d(x, w):totable(), {{{21, 32}}})
  end)
end)

describe("gpu.reference", function()
  it("gives the op's answer in f64, along each number of axes", function()
    for axes = 1, 3 do
      local case = cases.random(axes)
      local name = ("conv%dd"):format(axes)
      local x, w = gpu.randn(case[1]), gpu.randn(case[2])
      local opts = cases.options(case, {bias = gpu.randn {case[2][1]}})
      local want = gpu.reference[name](x, w, opts)
      assert(want.value.dtype == "f64")
      gpu.assert_close(gpu[name](x, w, opts), want)
    end
  end)

  it("rejects a missing bias, a flipped filter and operands rounded to f16", function()
    local x, w, bias = gpu.randn {2, 8, 6, 6}, gpu.randn {4, 8, 3, 3}, gpu.randn {4}
    assert(not gpu.check(gpu.conv2d(x, w), gpu.reference.conv2d(x, w, {bias = bias})))
    assert(not gpu.check(gpu.conv2d(x, w:t()), gpu.reference.conv2d(x, w)))
    local coarse = gpu.conv2d(x:to("f16"):to("f32"), w:to("f16"):to("f32"))
    assert(not gpu.check(coarse, gpu.reference.conv2d(x, w)))
    gpu.assert_close(coarse, gpu.reference.conv2d(x, w, {precision = "tf32"}))
  end)

  it("wants i8 exactly", function()
    local x = gpu.randint(-128, 127, {1, 4, 5}, {dtype = "i8"})
    local w = gpu.randint(-128, 127, {2, 4, 3}, {dtype = "i8"})
    local out, want = gpu.conv1d(x, w), gpu.reference.conv1d(x, w)
    gpu.assert_close(out, want)
    assert(not gpu.check(out + 1, want))
  end)

  it("names bad arguments", function()
    local x, w = gpu.ones {1, 2, 4, 4}, gpu.ones {3, 2, 1, 1}
    gpu.assert_error(function() gpu.reference.conv2d(x, w:to("f64")) end, "dtypes differ")
    gpu.assert_error(function() gpu.reference.conv2d(x, w, {bias = gpu.ones {2}}) end, "one for each filter")
    gpu.assert_error(function() gpu.reference.conv2d(x, w, {strides = 2}) end, "unknown option 'strides'")
    gpu.assert_error(function() gpu.reference.conv3d(x, w) end, "must have 5 dimensions")
  end)
end)
