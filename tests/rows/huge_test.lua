-- gpulua: alone
-- The ops along rows on more than 2^31 elements.
local cases = require "rows.cases"
local support = require "support"

local equal = support.assert_equal

local ROWS, COLUMNS = (1 << 19) + 3, 4099

support.needs_gpu()
before_each(function()
  collectgarbage()
  if gpu.memory().free < 5 * ROWS * COLUMNS then
    pending("needs 10 GiB of free memory")
  end
end)

for _, name in ipairs {"softmax", "logsumexp", "layer_norm", "cumsum"} do
  it(name .. " gets the last rows right, along either dimension", function()
    local x <close> = gpu.randn({ROWS, COLUMNS}, {dtype = "bf16"})
    for dim = 1, 2 do
      local got <close> = cases.call(name, x, nil, nil, {dim = dim})
      local across = 3 - dim
      local first = x.shape[across] - 1
      local want = gpu.reference.of(cases.call, name, x:narrow(across, first, 2), nil, nil, {dim = dim})
      local ok, report = gpu.check(got:narrow(name == "logsumexp" and 1 or across, first, 2), want)
      assert(ok, tostring(report))
    end
  end)
end

it("one row is scanned to its end", function()
  local length = ROWS * COLUMNS
  local x <close> = gpu.ones({length}, {dtype = "u16"})
  x:cumsum {dtype = "u16", out = x}
  for _, place in ipairs {1, 70000, (1 << 31) - 1, (1 << 31) + 77, length} do
    equal(x[place], place % 65536)
  end
end)

it("one row's softmax has its weight at the end", function()
  local x <close> = gpu.full({ROWS * COLUMNS}, -100, {dtype = "bf16"})
  x[-1], x[-2] = 50, 50
  x:softmax {out = x}
  equal({x[1], x[-3], x[-2], x[-1], x:sum():item()}, {0, 0, 0.5, 0.5, 1})
end)
