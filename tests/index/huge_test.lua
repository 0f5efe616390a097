-- gpulua: alone
-- More than 2^31 elements, and more than 2^32 in a row.
local support = require "support"

local equal, GIB = support.assert_equal, 1 << 30
local COUNT = (1 << 31) + 1000

support.needs_gpu()

before_each(function()
  collectgarbage()
  if gpu.memory().free < 30 * GIB then
    pending("needs 30 GiB of free memory")
  end
end)

local function tail(t)
  return t:narrow(1, #t - 1, 2):totable()
end

it("gathers, scatters and counts", function()
  local x <close> = gpu.ones({COUNT}, {dtype = "u8"})
  local far = gpu.tensor({COUNT, 1}, {dtype = "u32"})
  local marked <close> = x:scatter(1, far, 2)
  equal({marked:gather(1, far):totable(), tail(marked)}, {{2, 2}, {1, 2}})
  equal(marked:bincount(3):totable(), {COUNT - 2, 2, 0})
  local looked_up <close> = gpu.tensor({7, 9}, {dtype = "u8"}):gather(1, marked)
  equal(tail(looked_up), {7, 9})
  local sums <close> = gpu.zeros({COUNT}, {dtype = "i32"}):index_add(1, far, 5)
  equal(tail(sums), {0, 5})
  marked[COUNT - 1] = 0
  gpu.assert_error(function() marked:bincount(3) end, "index 0 is out of range")
end)

it("sorts one long row, and many short ones", function()
  local x <close> = gpu.ones({COUNT}, {dtype = "u8"})
  x[5], x[COUNT] = 9, 0
  local values, order = x:sort()
  equal({values[1], order[1], order[2], tail(values), tail(order)}, {0, COUNT, 1, {1, 9}, {COUNT - 1, 5}})
  order:free()
  for _, length in ipairs {8, 1000} do
    local rows = x:narrow(1, COUNT % length + 1, COUNT // length * length):view {-1, length}
    local _, lowest = rows:topk(1, {largest = false})
    equal(tail(lowest), {{1}, {length}})
  end
end)

it("finds the top of a row of more than 2^32", function()
  local x <close> = gpu.ones({2 * COUNT}, {dtype = "u8"})
  x[-2], x[7] = 9, 8
  for _, k in ipairs {3, COUNT // 16} do
    equal(select(2, x:topk(k)):narrow(1, 1, 3):totable(), {2 * COUNT - 1, 7, 1})
  end
end)

it("attends with that many in q", function()
  local q <close> = gpu.zeros({1, 1, COUNT // 128 + 1, 128}, {dtype = "f16"})
  local k, v = gpu.eye(128, {dtype = "f16"})[{{1, 2}}], gpu.tensor({{2}, {4}}, {dtype = "f16"})
  q[{1, 1, -1, 2}] = 1000
  equal(tail(gpu.attention(q, k:view {1, 1, 2, 128}, v:view {1, 1, 2, 1})[{1, 1}]), {{3}, {4}})
end)
