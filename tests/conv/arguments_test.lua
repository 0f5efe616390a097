-- What convolution accepts and refuses, whatever the implementation.
local support = require "support"

local function refuses(text, x, w, opts)
  gpu.assert_error(function() gpu.conv2d(x, w, opts) end, text)
end

local x, w = gpu.ones {2, 4, 8, 10}, gpu.ones {6, 4, 3, 3}

describe("the result's shape", function()
  it("follows stride, padding and dilation, given once or for each axis", function()
    for _, row in ipairs {
      {{}, {6, 8}},
      {{dilation = 2}, {4, 6}},
      {{stride = 2, padding = 1}, {4, 5}},
      {{stride = {1, 2 ^ 2}, dilation = {3, 1}}, {2, 2}},
      {{padding = {0, 2}}, {6, 12}},
      {{padding = {{0, 1}, 2}}, {7, 12}},
      {{stride = 2 ^ 31 - 1}, {1, 1}},
    } do
      support.assert_equal(gpu.conv2d(x, w, row[1]).shape, {2, 6, table.unpack(row[2])})
    end
  end)

  it("takes a bare pair as the padding of one axis", function()
    local signal, filter = gpu.tensor {{{1, 2, 3}}}, gpu.tensor {{{1, 10}}}
    support.assert_equal(gpu.conv1d(signal, filter, {padding = {1, 0}}):totable(), {{{10, 21, 32}}})
    support.assert_equal(gpu.conv1d(signal, filter, {padding = {{0, 1}}}):totable(), {{{21, 32, 3}}})
  end)
end)

it("a new result has the layout of x", function()
  assert(gpu.conv2d(x, w:channels_last()):is_contiguous())
  support.assert_equal(gpu.conv2d(x:channels_last(), w).strides, {288, 1, 48, 6})
  support.assert_equal(gpu.conv1d(gpu.ones {1, 2, 5}:channels_last(), gpu.ones {3, 2, 2}).strides, {12, 1, 3})
end)

it("returns out", function()
  local out = gpu.empty {2, 6, 6, 8}
  assert(rawequal(gpu.conv2d(x, w, {out = out}), out))
end)

describe("refuses", function()
  it("a filter that is larger than the padded input, and names both sizes", function()
    refuses("w is 1x1x3x3: along dimension 3 the filter spans 3, and the padded input only 2",
      gpu.ones {1, 1, 2, 2}, gpu.ones {1, 1, 3, 3}, {stride = 2})
    refuses("dimension 4 the filter spans 13, and the padded input only 12", x, w,
      {dilation = {1, 6}, padding = 1})
    refuses("the filter spans", x, gpu.ones {1}:expand {1, 4, 1, 2 ^ 50}, {dilation = 2 ^ 30})
    refuses("no taps", x, gpu.ones {6, 4, 0, 3})
  end)

  it("operands of the wrong rank or dtype", function()
    refuses("x must have 4 dimensions (batch x channels x height x width), got 3 (4x8x10)", x[1], w)
    refuses("w must have 4 dimensions", x, w[1])
    refuses("x is f32 and w is f64: dtypes differ", x, w:to("f64"))
    refuses("must be f16, bf16, f32, f64 or i8, got i32", x:to("i32"), w:to("i32"))
    refuses("w must be a tensor", x, {})
    refuses('precision "tf32" needs f32 operands', x:to("f64"), w:to("f64"), {precision = "tf32"})
  end)

  it("channels and groups that do not agree", function()
    refuses("channels differ, as with groups = 2 a filter must have 2", x, w, {groups = 2})
    refuses("must divide both x's 4 channels and w's 6 filters", x, w, {groups = 3})
    refuses("must divide", x, w, {groups = 4})
    refuses("groups must be", x, w, {groups = 0})
  end)

  it("spacing that is out of range or has the wrong form", function()
    for _, name in ipairs {"stride", "dilation", "padding"} do
      for _, value in ipairs {-1, 1.5, 2 ^ 31, "same", {1, false}, {1, 1, 1}, {}, {height = 1}} do
        refuses(name, x, w, {[name] = value})
      end
    end
    refuses("stride must be", x, w, {stride = 0})
    refuses("stride must be", x, w, {stride = {{1, 1}, 1}})
    refuses("{before, after}, got a list of 3", x, w, {padding = {{1, 1, 1}, 1}})
    refuses("padding must be", x, w, {padding = {{1, -1}, 1}})
    refuses("did you mean 'stride'", x, w, {strides = 1})
  end)

  it("a result too large to exist", function()
    refuses("too large", x, w, {padding = 2 ^ 31 - 1})
  end)

  it("a bias or an out that does not fit", function()
    refuses("bias must be a vector of 6, one for each filter, got 6x1", x, w, {bias = gpu.ones {6, 1}})
    refuses("bias is i8, and the result is i32", x:to("i8"), w:to("i8"),
      {bias = gpu.ones({6}, {dtype = "i8"})})
    refuses("out is 2x6x8x10, and the result is 2x6x6x8", x, w, {out = gpu.empty {2, 6, 8, 10}})
    refuses("expanded view", x, w, {out = gpu.empty {1}:expand {2, 6, 6, 8}})
  end)

  it("an out that overlaps an input", function()
    local square, out = gpu.ones {4, 4, 1, 1}, gpu.ones {4, 4, 1, 1}
    refuses("out overlaps x", x, square, {out = x})
    refuses("out overlaps w", square, out, {out = out})
    refuses("out overlaps bias", square, square, {out = out, bias = out[1]:view {4}})
  end)
end)
