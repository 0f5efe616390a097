local support = require "support"

local equal = support.assert_equal

describe("gpu.tensor", function()
  it("keeps the values, shape and order of a nested table", function()
    local t = gpu.tensor {{1, 2, 3}, {4, 5, 6}}
    equal({t.shape, t.strides, t.dtype, t.device, t:numel(), #t}, {{2, 3}, {3, 1}, "f32", gpu.device(), 6, 2})
    equal(t:totable(), {{1, 2, 3}, {4, 5, 6}})
  end)

  it("makes a tensor with no dimensions of a number, and an empty one of an empty table", function()
    equal({gpu.tensor(7).shape, gpu.tensor(7):item()}, {{}, 7})
    equal(gpu.tensor({{}, {}}).shape, {2, 0})
  end)

  for _, dtype in ipairs(gpu.dtypes) do
    it("holds both ends of " .. dtype, function()
      local info = gpu.dtype_info(dtype)
      local ends = dtype == "bool" and {false, true} or {info.min, info.max}
      equal(gpu.tensor(ends, {dtype = dtype}):totable(), ends)
      equal(gpu.full({3}, ends[2], {dtype = dtype})[3], ends[2])
    end)
  end

  it("rounds to the nearest 16-bit float, with ties to even", function()
    equal(gpu.tensor({2049, 2051, 65520, 2 ^ -25, 3 * 2 ^ -25}, {dtype = "f16"}):totable(),
      {2048, 2052, math.huge, 0, 2 ^ -23})
    equal(gpu.tensor({257, 259, 257 + 2 ^ -30}, {dtype = "bf16"}):totable(), {256, 260, 258})
  end)
end)

describe("the constructors", function()
  it("fill", function()
    equal(gpu.zeros {2, 1}:totable(), {{0}, {0}})
    equal(gpu.ones({2}, {dtype = "i8"}):totable(), {1, 1})
    equal(gpu.eye(2, 3):totable(), {{1, 0, 0}, {0, 1, 0}})
  end)

  it("count as Lua's for loop does", function()
    equal(gpu.arange(1, 4):totable(), {1, 2, 3, 4})
    equal(gpu.arange(1, 0, -0.5):totable(), {1, 0.5, 0})
    equal(gpu.arange(1, 0).shape, {0})
    equal(gpu.arange(math.maxinteger - 1, math.maxinteger, {dtype = "i64"})[2], math.maxinteger)
  end)

  it("take 2^3 for 8", function()
    equal(gpu.empty {2 ^ 3}.shape, {8})
  end)
end)

describe("print", function()
  it("shows a small tensor whole, with its shape and dtype", function()
    local text = tostring(gpu.tensor {{1.5, 2}, {3, 4}})
    for _, part in ipairs {"2x2", "f32", "1.5", "4"} do
      support.assert_contains(text, part)
    end
  end)

  it("shows only the edges of a huge one", function()
    local text = tostring(gpu.ones {1}:expand {2 ^ 20, 2 ^ 20})
    support.assert_contains(text, "...")
    assert(#text < 2000)
  end)

  it("shows an empty or freed one", function()
    local t = gpu.empty {0, 3}
    support.assert_contains(tostring(t), "0x3")
    t:free()
    support.assert_contains(tostring(t), "freed")
  end)
end)
