-- What every implementation of the two gradients must get right.
local cases = require "conv.cases"
local inspect = require "gpu.inspect"
local support = require "support"

before_each(function()
  gpu.seed(1)
  math.randomseed(1)
end)

local GRADIENTS = {"conv_input_grad", "conv_weight_grad"}

local function dot(a, b)
  return (a * b):sum():item()
end

it("<conv(x, w), dy> = <x, dx> = <w, dw>, exactly, on small integers", function()
  local function draw(shape, last)
    local t = gpu.randint(-9, 9, shape, {dtype = "f64"})
    return last and t:channels_last() or t
  end
  local nonzero = 0
  for i = 1, 120 do
    local case, last = cases.random(i % 3 + 1), i % 2 == 0
    local x, w, dy = draw(case[1], last), draw(case[2], last), draw(cases.y_shape(case), last)
    local opts = cases.options(case)
    local want = dot(cases.op(case[1])(x, w, opts), dy)
    assert(dot(x, gpu.conv_input_grad(dy, w, x.shape, opts)) == want, inspect(case))
    assert(dot(w, gpu.conv_weight_grad(x, dy, w.shape, opts)) == want, inspect(case))
    nonzero = nonzero + (want ~= 0 and 1 or 0)
  end
  assert(nonzero > 100)
end)

it("holds the identity across rows longer than the reference's runs", function()
  local x, w = gpu.randn({1, 2, 400}, {dtype = "f64"}), gpu.randn({2, 2, 70}, {dtype = "f64"})
  local opts = {stride = 3, dilation = 2, padding = 5}
  local y = gpu.conv1d(x, w, opts)
  assert(math.abs(dot(x, gpu.conv_input_grad(y, w, x.shape, opts)) / dot(y, y) - 1) < 1e-13)
  assert(math.abs(dot(w, gpu.conv_weight_grad(x, y, w.shape, opts)) / dot(y, y) - 1) < 1e-13)
end)

it("a new gradient is channels-last if its first operand is", function()
  local x, w, dy = gpu.ones {2, 3, 5, 5}, gpu.ones {4, 3, 2, 2}, gpu.ones {2, 4, 4, 4}
  support.assert_equal(gpu.conv_input_grad(dy, w, x.shape).strides, x.strides)
  support.assert_equal(gpu.conv_input_grad(dy:channels_last(), w, x.shape).strides, x:channels_last().strides)
  support.assert_equal(gpu.conv_weight_grad(x:channels_last(), dy, w.shape).strides,
    w:channels_last().strides)
end)

it("names what is wrong with its arguments", function()
  local x, w, dy = gpu.ones {2, 3, 5}, gpu.ones {4, 3, 2}, gpu.ones {2, 4, 4}
  local input, weight = gpu.conv_input_grad, gpu.conv_weight_grad
  for message, call in pairs {
    ["dy is 2x4x4, and with these options an x of 2x3x6 and a w of 4x3x2 give a y of 2x4x5"] =
    {input, dy, w, {2, 3, 6}},
    ["give a y of 2x4x2"] = {weight, x, dy, w.shape, {stride = 2}},
    ["channels differ"] = {weight, x, dy, {4, 2, 2}},
    ["x_shape must have 3, 4 or 5 sizes, got 2"] = {input, dy, w, {2, 3}},
    ["x is 2x3x5 and w_shape is 4x3x2x2"] = {weight, x, dy, {4, 3, 2, 2}},
    ["w must have 3 dimensions"] = {input, dy, w[1], x.shape},
    ["x is f32 and dy is f64"] = {weight, x, dy:to("f64"), w.shape},
    ["the dtype of dy must be f16, bf16, f32 or f64, got i8"] = {input, dy:to("i8"), w:to("i8"), x.shape},
    ["the dtype of dy must be f16, bf16, f32 or f64, got e4m3"] =
    {input, dy:to("e4m3"), w:to("e4m3"), x.shape},
    ["out is 4x3x2, and the result is 2x3x5"] = {input, dy, w, x.shape, {out = w:clone()}},
    ["out overlaps x"] = {weight, x, dy, w.shape, {out = x:view {30}:narrow(1, 1, 24):view {4, 3, 2}}},
    bias = {input, dy, w, x.shape, {bias = gpu.ones {4}}},
    w_shape = {weight, x, dy},
  } do
    gpu.assert_error(function() call[1](table.unpack(call, 2)) end, message)
  end
end)

it("refuses in its references the dtypes that it refuses itself", function()
  for _, dtype in ipairs {"i8", "i32", "e4m3"} do
    local t = gpu.ones {1, 1, 1}:to(dtype)
    for _, name in ipairs(GRADIENTS) do
      local refusal = "must be f16, bf16, f32 or f64, got " .. dtype
      gpu.assert_error(function() gpu[name](t, t, {1, 1, 1}) end, refusal)
      gpu.assert_error(function() gpu.reference[name](t, t, {1, 1, 1}) end, refusal)
    end
  end
end)

it("has bounds, by name and in a traced function, that pass the op and fail a narrower one", function()
  local x, w, dy = gpu.randn {2, 8, 9, 9}, gpu.randn {6, 4, 3, 3}, gpu.randn {2, 6, 5, 5}
  local opts = {stride = 2, padding = 1, groups = 2}
  for name, given in pairs {conv_input_grad = {dy, w, x.shape}, conv_weight_grad = {x, dy, w.shape}} do
    local a, b, shape = table.unpack(given)
    local function doubled(c, d)
      return gpu[name](c * 2, d, shape, opts) / 2
    end
    for _, want in ipairs {gpu.reference[name](a, b, shape, opts), gpu.reference.of(doubled, a, b)} do
      gpu.assert_close(gpu[name](a, b, shape, opts), want)
      assert(not gpu.check(gpu[name](a:to("f16"):to("f32"), b, shape, opts), want))
    end
  end
end)

for _, name in ipairs(support.impls("conv")) do
  describe(name, function()
    local function check(case)
      for _, gradient in ipairs(GRADIENTS) do
        case.gradient, case.bias = gradient, nil
        -- cuDNN may refuse awkward problems, but must not get them wrong.
        local _ = (name == "cudnn" and case.awkward and cases.try or cases.check)(name, case)
      end
    end

    it("takes every float dtype, in both layouts", function()
      for _, dtype in ipairs(cases.FLOATS) do
        for _, layout in ipairs {"first", "last"} do
          check {{2, 8, 7, 9}, {16, 8, 3, 3}, padding = 1, dtype = dtype, layout = layout}
        end
      end
    end)

    it("takes random problems with uneven padding", function()
      for i = 1, name == "cudnn" and 6 or 30 do
        local case = cases.random(i % 3 + 1)
        case.layout, case.awkward = i % 2 == 0 and "first" or "last", true
        check(case)
      end
    end)

    it("takes views, and operands in different layouts", function()
      for _, part in ipairs {"x", "w", "out"} do
        for _, view in ipairs {"last", "gapped", "first_shifted", "last_shifted", "last_cropped"} do
          check {{2, 4, 5, 6}, {6, 4, 3, 2}, padding = 1, stride = {1, 2}, [part] = view, awkward = true}
        end
      end
    end)

    it("takes strides and padding whose offsets pass 2^32", function()
      check {{2, 2, 5, 5}, {4, 2, 2, 2}, stride = 2 ^ 31 - 1, padding = 2 ^ 31 - 1, awkward = true}
      check {{2, 2, 5, 5}, {4, 2, 3, 3}, dilation = 2 ^ 30, padding = 2 ^ 30, awkward = true}
    end)

    it("gives zeros for an empty batch, or no filters", function()
      local dw = gpu.conv_weight_grad(gpu.empty {0, 1, 3}, gpu.empty {0, 1, 2}, {1, 1, 2}, {impl = name})
      local dx = gpu.conv_input_grad(gpu.empty {1, 0, 2}, gpu.empty {0, 1, 2}, {1, 1, 3}, {impl = name})
      support.assert_equal({dw:totable(), dx:totable()}, {{{{0, 0}}}, {{{0, 0, 0}}}})
    end)

    it("keeps a NaN and an infinity in dy to the inputs that they came from", function()
      local dy = gpu.tensor {{{0 / 0, 1, 2, 3, 4, math.huge}}}
      local dx = gpu.conv_input_grad(dy, gpu.ones {1, 1, 3}, {1, 1, 13}, {stride = 2, impl = name})[1][1]
      assert(dx:narrow(1, 1, 3):isnan():all():item())
      support.assert_equal(dx:narrow(1, 4, 10):totable(),
        {1, 3, 2, 5, 3, 7, 4, math.huge, math.huge, math.huge})
    end)
  end)
end
