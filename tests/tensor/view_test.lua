local support = require "support"

local equal = support.assert_equal

local function counting(...)
  local shape, count = {...}, 1
  for _, size in ipairs(shape) do
    count = count * size
  end
  return gpu.arange(1, count):view(shape)
end

describe("indexing", function()
  it("gives a number when every dimension is indexed, and otherwise a view", function()
    local t = counting(3, 4)
    equal({t[{2, 3}], t[2][3], t[{-1, -1}]}, {7, 7, 12})
    equal(t[2]:totable(), {5, 6, 7, 8})
    equal(t[{{}, 2}]:totable(), {2, 6, 10})
    equal(t[{{2, -1}, {1, 4, 3}}]:totable(), {{5, 8}, {9, 12}})
  end)

  it("assigns numbers, tables and tensors, and touches nothing else", function()
    local t = gpu.zeros {3, 3}
    t[{1, 1}] = 1
    t[2] = {2, 3, 4}
    t[{{}, 3}] = gpu.tensor {7}
    equal(t:totable(), {{1, 0, 7}, {2, 3, 7}, {0, 0, 7}})
  end)
end)

describe("a view", function()
  it("shares its elements", function()
    local t = gpu.zeros {2, 3}
    t:t():narrow(1, 2, 2):select(2, 2):fill(5)
    t:view {-1}[1] = 9
    equal(t:totable(), {{9, 0, 0}, {0, 5, 5}})
  end)

  it("permutes and expands by strides alone", function()
    equal(counting(2, 3, 4):permute {3, 1, 2}.strides, {1, 12, 4})
    equal(counting(2, 1):expand {2, 2, 3}:totable(), {{{1, 1, 1}, {2, 2, 2}}, {{1, 1, 1}, {2, 2, 2}}})
    equal(counting(2, 1):expand {4, -1, 3}.shape, {4, 2, 3})
    gpu.assert_error(function() counting(2, 1):expand {-1, 2, 1} end, "negative size")
    equal(counting(2, 3, 4, 5):channels_last().strides, {60, 1, 15, 3})
  end)

  it("is copied by reshape only when it must be", function()
    local t = counting(2, 3)
    equal(t:t():reshape {6}:fill(0).shape, {6})
    equal(t:t():reshape {6}:totable(), {1, 4, 2, 5, 3, 6})
    t:reshape {6}:fill(0)
    equal(t:amax():item(), 0)
  end)

  it("outlives the tensor that it came from", function()
    local row = counting(2, 2)[2]
    collectgarbage()
    equal(row:totable(), {3, 4})
  end)

  it("can read the same bytes as another dtype", function()
    equal(gpu.tensor {1}:bitcast("u32")[1], 0x3f800000)
  end)
end)

describe("copy", function()
  it("between overlapping views acts as if through a temporary", function()
    local n = 100000
    local t = counting(n)
    t:narrow(1, 2, n - 1):copy(t:narrow(1, 1, n - 1))
    equal(t:narrow(1, 2, n - 1):ne(counting(n - 1)):sum():item(), 0)
    local square = counting(2, 2)
    equal(square:copy(square:t()):totable(), {{1, 3}, {2, 4}})
  end)

  it("casts and broadcasts between devices, through any strides", function()
    local there = gpu.zeros({2, 3}, {dtype = "i16"})
    there:t():copy(gpu.tensor({1, 2}, {device = "cpu", dtype = "f64"}))
    local here = gpu.zeros({3, 2}, {device = "cpu"})
    equal(here:t():copy(there):totable(), {{1, 1, 1}, {2, 2, 2}})
  end)

  it("puts every element of a random permuted and narrowed view in its place", function()
    math.randomseed(1)
    for _ = 1, 40 do
      local shape, order, dtype = {}, {}, math.random(2) == 1 and "f32" or "i16"
      local rank = math.random(2, 4)
      for d = 1, rank do
        shape[d] = d <= 2 and 4 * math.random(4, 20) or math.random(5)
        table.insert(order, math.random(d), d)
      end
      local t = gpu.randint(0, 30000, shape, {dtype = dtype})
      local skip = math.random(0, 1)
      local view = t:narrow(1, 1 + skip, shape[1] - skip):permute(order)
      local copy = view:clone():to("cpu")
      local on_cpu = t:to("cpu"):narrow(1, 1 + skip, shape[1] - skip):permute(order)
      equal(copy:ne(on_cpu):sum():item(), 0)
      local index = {}
      for d, size in ipairs(view.shape) do
        index[d] = math.random(size)
      end
      equal(copy[index], view[index])
    end
  end)

  it("reverses eight dimensions", function()
    local copy = counting(2, 2, 2, 2, 2, 2, 2, 2):permute {8, 7, 6, 5, 4, 3, 2, 1}:clone():view {256}
    equal({copy[1], copy[2], copy[3], copy[129], copy[256]}, {1, 129, 65, 2, 256})
  end)
end)
