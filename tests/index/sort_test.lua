local data = require "index.data"
local support = require "support"
local tensors = require "gpu.check.tensors"

local equal = support.assert_equal

before_each(function() gpu.seed(1) end)

it("keeps equal elements in order, ranks NaN highest, and moves bits unchanged", function()
  local x = gpu.tensor {0 / 0, 0, math.huge, -0.0, -(0 / 0), -math.huge, 0}
  for descending, want in pairs {[false] = {6, 2, 4, 7, 3, 1, 5}, [true] = {1, 5, 3, 2, 4, 7, 6}} do
    local values, order = x:sort {descending = descending}
    equal(order:totable(), want)
    equal(tensors.count_changes(values, x:gather(1, order)), 0)
  end
  equal(select(2, x:topk(4)):totable(), {1, 5, 3, 2})
  equal(select(2, x:topk(2, {largest = false})):totable(), {6, 2})
end)

it("orders the integers that f64 cannot tell apart", function()
  local values = {math.maxinteger, -1, math.maxinteger - 1, math.mininteger}
  equal(select(2, gpu.tensor(values, {dtype = "i64"}):sort()):totable(), {4, 2, 3, 1})
  equal(select(2, gpu.tensor(values, {dtype = "u64"}):sort()):totable(), {3, 1, 4, 2})
end)

it("sorts along the last dimension unless told, and an expanded view too", function()
  local x = gpu.tensor {{3, 1, 2}}:expand {2, 3}
  equal({x:sort():totable(), x:topk(1, 1):totable()}, {{{1, 2, 3}, {1, 2, 3}}, {{3, 1, 2}}})
end)

it("can be recorded in a graph", function()
  local x, out = gpu.zeros {9000, 2}, gpu.empty {9000, 2}
  local graph = gpu.graph(function() out:copy((x:sort(1))) end)
  x:normal()
  graph:launch()
  equal(tensors.count_changes(out, (x:sort(1))), 0)
end)

it("names what is wrong with its arguments", function()
  local x = gpu.ones {2, 3}
  gpu.assert_error(function() x:topk(4) end, "topk: k must be from 0 to 3, the size of dimension 2, got 4")
  gpu.assert_error(function() x:sort(3) end, "sort: dim is 3")
  gpu.assert_error(function() x:sort(1, {descend = true}) end, "sort: unknown option 'descend'")
  gpu.assert_error(function() x:sum():sort() end, "sort: the tensor is a scalar")
end)

describe("on a GPU", function()
  support.needs_gpu()

  -- Each side of the lengths at which the kernel changes, and of a whole number of tiles.
  local SHAPES = {{300, 1}, {1000, 7}, {9, 32}, {300, 33}, {9, 1024}, {3, 2049}, {2, 4096}, {3, 4097},
    {1, 24576}, {2, 70001}}

  local function agrees(x, k, largest)
    local values, order = x:topk(k, {largest = largest})
    local want_values, want_order = x:to("cpu"):topk(k, {largest = largest})
    local wrong = {tensors.count_changes(order:to("cpu"), want_order),
      tensors.count_changes(values:to("cpu"), want_values)}
    equal({x.shape, k, wrong}, {x.shape, k, {0, 0}})
  end

  for _, dtype in ipairs(gpu.dtypes) do
    it("gives what the CPU gives in " .. dtype, function()
      for i, shape in ipairs(SHAPES) do
        local x = data.keys(shape, dtype)
        agrees(x, shape[2], i % 2 == 0)
        agrees(x, shape[2] // 3 + 1, i % 2 == 1)
        agrees(x, shape[2] // 200 + 1, i % 2 == 1)
      end
    end)
  end

  it("selects from a row whose best lie together, at its ragged end, or are all ties", function()
    for _, x in ipairs {gpu.arange(1, 100001), gpu.full({100001}, 0 / 0), data.keys({3000001}, "f32")} do
      agrees(x, 70, true)
      agrees(x, 1, false)
    end
  end)

  it("sorts a row of more tiles than are scanned at once", function()
    agrees(data.keys({4500000}, "f32"), 4500000, false)
  end)
end)
