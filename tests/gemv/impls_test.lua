-- What every implementation must get right.
local cases = require "gemv.cases"
local support = require "support"

before_each(function() gpu.seed(1) end)

it("the CPU's reference, which judges the others, agrees with loops in Lua", function()
  local m, n = 7, 5
  for _, dtype in ipairs(cases.DTYPES) do
    local on_cpu = {dtype = dtype, device = "cpu"}
    local a, x = gpu.randint(-3, 3, {n, m}, on_cpu):t(), gpu.randint(-3, 3, {n}, on_cpu)
    local out = gpu.randint(-3, 3, {m}, on_cpu)
    local want = out:totable()
    for i = 1, m do
      want[i] = -3 * want[i]
      for j = 1, n do
        want[i] = want[i] + 2 * a[{i, j}] * x[j]
      end
    end
    gpu.gemv(a, x, {out = out, alpha = 2, beta = -3, impl = "reference"})
    support.assert_equal(out:totable(), want)
  end
end)

local SHAPES = {{1, 1}, {1, 41}, {29, 1}, {64, 64}, {131, 259}, {8, 4200}, {1100, 8}}

--- A matrix that every implementation takes.
local function by_columns(a)
  return a:t():contiguous():t()
end

for _, name in ipairs(support.impls("gemv")) do
  describe(name, function()
    local function check(case)
      for _, order in ipairs {false, true} do
        case.by_columns = order
        cases.check_within_limits(name, case)
      end
    end

    for _, dtype in ipairs(cases.dtypes_of(name)) do
      it("multiplies " .. dtype .. " at awkward sizes, and never reads out when beta is 0", function()
        for _, shape in ipairs(SHAPES) do
          check {shape[1], shape[2], dtype = dtype}
        end
      end)

      it("scales " .. dtype .. " by alpha and beta", function()
        check {24, 16, dtype = dtype, alpha = -2}
        check {24, 16, dtype = dtype, alpha = 2, beta = -3}
      end)

      it("gives beta * out for " .. dtype .. " when n or alpha is 0", function()
        local out = gpu.full({3}, 5, {dtype = dtype})
        local a, x = gpu.empty({3, 0}, {dtype = dtype}), gpu.empty({0}, {dtype = dtype})
        support.assert_equal(gpu.gemv(a, x, {out = out, beta = 2, impl = name}):totable(), {10, 10, 10})
        support.assert_equal(gpu.gemv(a, x, {out = out:fill(0 / 0), impl = name}):totable(), {0, 0, 0})
        check {5, 6, dtype = dtype, alpha = 0, beta = 2}
      end)

      it("multiplies a column of " .. dtype .. " by one number", function()
        local a, x = gpu.tensor({{2}, {3}}, {dtype = dtype}), gpu.tensor({4}, {dtype = dtype})
        support.assert_equal(gpu.gemv(a, x, {impl = name}):totable(), {8, 12})
      end)

      it("keeps the error of " .. dtype .. " within the reference's bound", function()
        local a, x = by_columns(gpu.randn({40, 1000}, {dtype = dtype})), gpu.randn({1000}, {dtype = dtype})
        local opts = {out = gpu.randn({40}, {dtype = dtype}), alpha = 0.3, beta = 1.7, impl = name}
        local want = gpu.reference.gemv(a, x, opts)
        gpu.assert_close(gpu.gemv(a, x, opts), want)
      end)
    end

    it("takes views", function()
      for _, layout in ipairs {"padded", "shifted", "gapped", "repeated"} do
        check {40, 72, a = layout}
        check {40, 72, x = layout}
        check {40, 72, out = layout ~= "repeated" and layout or nil, beta = 2}
      end
      check {41, 73, a = "padded", x = "gapped", out = "gapped"}
    end)

    it("gives an empty result when m is 0", function()
      support.assert_equal(gpu.gemv(gpu.empty {0, 3}, gpu.empty {3}, {impl = name}).shape, {0})
    end)

    it("keeps NaN and infinity to their own rows", function()
      local a = by_columns(gpu.tensor {{1, 0 / 0, 1}, {1, 2, 3}, {1, 1, math.huge}})
      local y = gpu.gemv(a, gpu.ones {3}, {impl = name}):totable()
      assert(y[1] ~= y[1] and y[2] == 6 and y[3] == math.huge)
    end)

    it("can be recorded in a graph, which reads x anew", function()
      local a, x, out = by_columns(gpu.ones {8, 2000}), gpu.ones {2000}, gpu.empty {8}
      local opts = {out = out, impl = name}
      local graph = gpu.graph(function() gpu.gemv(a, x, opts) end)
      x:fill(2)
      graph:launch()
      assert(out:min():item() == 4000 and out:max():item() == 4000)
    end)
  end)
end

describe("auto", function()
  it("sums f16 and bf16 in f32", function()
    for _, dtype in ipairs {"f16", "bf16"} do
      local x = gpu.ones({4096}, {dtype = dtype})
      support.assert_equal(gpu.gemv(gpu.ones({2, 4096}, {dtype = dtype}), x):totable(), {4096, 4096})
      support.assert_equal(gpu.gemv(gpu.ones({4096, 2}, {dtype = dtype}):t(), x):totable(), {4096, 4096})
    end
  end)

  it("serves every dtype and layout on the CPU", function()
    for _, dtype in ipairs(cases.DTYPES) do
      for _, layout in ipairs {"dense", "gapped", "repeated"} do
        cases.check("auto", {8, 12, dtype = dtype, a = layout, x = layout, device = "cpu"})
      end
    end
  end)
end)
