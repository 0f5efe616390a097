local data = require "index.data"
local native = require "gpu.native"
local support = require "support"

local equal = support.assert_equal

local function indices(values, dtype)
  return gpu.tensor(values, {dtype = dtype or "i32"})
end

before_each(function() gpu.seed(1) end)

describe("an index out of range", function()
  local CALLS = {
    gather = function(i) return gpu.ones {5}:gather(1, i) end,
    index_select = function(i) return gpu.ones {5, 3}:index_select(1, i) end,
    scatter = function(i) return gpu.ones {5}:scatter(1, i, 2) end,
    scatter_add = function(i) return gpu.ones({5}, {dtype = "f16"}):scatter_add(1, i, 2) end,
    index_add = function(i) return gpu.ones {5, 3}:index_add(1, i, gpu.ones {#i, 3}) end,
    bincount = function(i) return i:bincount(5) end,
  }
  for name, call in pairs(CALLS) do
    it("is an error of " .. name .. " that gives the first, and leaves the device usable", function()
      local range = name == "bincount" and "5 bins" or "dimension 1, of size 5"
      local function refuses(index, shown, hint)
        local message = select(2, pcall(call, index)):match(name .. ": (.*)")
        equal(message, ("index %s is out of range for %s%s"):format(shown, range, hint or ""))
      end
      for _, dtype in ipairs(data.INDEX_DTYPES) do
        refuses(indices({5, 6, 7}, dtype), "6")
        refuses(indices({1, 0, 7}, dtype), "0", " (indices start at 1)")
      end
      refuses(indices {1, -1}, "-1")
      refuses(indices({(1 << 32) + 1}, "i64"), "4294967297")
      refuses(indices({math.mininteger}, "i64"), "-9223372036854775808")
      refuses(indices({-1}, "u64"), "18446744073709551615")
      assert(call(indices {5, 1}):sum():item() > 0)
    end)
  end

  it("includes a negative one whose bits would be in range, and any into nothing", function()
    gpu.assert_error(function() gpu.ones {300}:gather(1, indices({-2}, "i8")) end, "index -2 is out of range")
    equal(gpu.arange(1, 300):gather(1, indices({254}, "u8")):totable(), {254})
    gpu.assert_error(function() gpu.ones {0}:gather(1, indices {1}) end, "dimension 1, of size 0")
    gpu.assert_error(function() indices {1}:bincount(0) end, "out of range for 0 bins")
  end)

  it("is skipped in a graph, which reads the indices afresh at each launch", function()
    local index, sums = indices {1, 1, 3}, gpu.zeros {3}
    local graph = gpu.graph(function() sums:copy(sums:scatter_add(1, index, 1)) end)
    graph:launch()
    index:copy {2, 0, 1 << 30}
    graph:launch()
    equal(sums:totable(), {2, 1, 1})
  end)
end)

it("names what is wrong with the operands", function()
  local x, index = gpu.ones {2, 3}, indices {{1}, {2}}
  for message, call in pairs {
    ["gather: the index must hold integers, got f32"] = function() x:gather(1, x) end,
    ["bincount: the tensor must hold integers, got bool"] = function() x:gt(0):bincount(2) end,
    ["the index is 1 and the tensor is 2x3: they must have as many"] = function() x:gather(1, index[1]) end,
    ["the index is 1x4 and the tensor is 2x3: the index is larger in dimension 2"] = function()
      x:gather(1, indices {{1, 1, 1, 1}})
    end,
    ["the index is 2x1 and src is 1x3: the index is larger in dimension 1"] = function()
      x:scatter(1, index, gpu.ones {1, 3})
    end,
    ["the tensor is f32 and src is i32"] = function() x:scatter_add(1, index, index) end,
    ["index_select: the index must be a vector, got 2x1"] = function() x:index_select(1, index) end,
    ["src must be 1x3, with a slice for each index, got 2x3"] = function() x:index_add(1, index[1], x) end,
    ["src must be a tensor or a number"] = function() x:scatter(1, index, "one") end,
  } do
    gpu.assert_error(call, message)
  end
end)

it("takes a negative dim, a number as src, and a scalar as one index", function()
  local x = gpu.arange(1, 6):view {2, 3}
  equal(x:scatter(-1, indices {{3}, {1}}, 0):totable(), {{1, 2, 0}, {0, 5, 6}})
  equal(x:index_add(-1, indices {2, 2}, 10):totable(), {{1, 22, 3}, {4, 25, 6}})
  equal({x:index_select(1, indices(2)):totable(), indices(2):bincount(3):totable()}, {{{4, 5, 6}}, {0, 1, 0}})
end)

it("sums 16-bit floats in f32", function()
  for _, dtype in ipairs {"f16", "bf16"} do
    equal(gpu.zeros({1}, {dtype = dtype}):scatter_add(1, indices {1}:expand {4096}, 1):totable(), {4096})
  end
end)

it("counts many indices into few bins and into many", function()
  for _, bins in ipairs {1, 256, 8192, 8193} do
    local index = (gpu.arange(1, 40 * bins, {dtype = "i32"}) % bins + 1):view {bins, 40}:t()
    equal(index:bincount(bins):ne(40):sum():item(), 0)
  end
end)

it("writes none of its operands", function()
  local x, index = gpu.ones {3}, indices {1, 2, 2}
  local uses = native.watch(function()
    return x:scatter_add(1, index, x):gather(1, index), x:sort(), index:bincount(2)
  end)
  equal({#uses, uses[1].may_write, uses[2].may_write}, {2, false, false})
end)

it("gives on a GPU what it gives on the CPU, in every dtype", function()
  support.needs_gpu()
  for _, dtype in ipairs(gpu.dtypes) do
    local x, source = data.small({50, 70}, dtype), data.small({90, 70}, dtype)
    local index = gpu.randint(1, 50, {90, 70})
    local function both(device)
      local table, at = x:to(device), index:to(device)
      return {table:gather(1, at):totable(), table:scatter_add(1, at, source:to(device)):totable()}
    end
    equal(both(gpu.device()), both("cpu"))
  end
end)
