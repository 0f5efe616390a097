-- The paths of our own kernels that small problems do not reach by themselves.
local cases = require "gemv.cases"
local support = require "support"

support.needs_gpu()
before_each(function() gpu.seed(1) end)

local function pick(list)
  return list[math.random(#list)]
end

describe("tuned", function()
  it("is right however its threads are laid out", function()
    math.randomseed(1)
    for _ = 1, 150 do
      local threads, patch = 32 << math.random(0, 5), pick {{1, 4}, {3, 2}}
      local impl = gpu.impl("gemv", "tuned", {
        threads = threads,
        lanes = math.max(threads >> math.random(0, 8), 1),
        lines = patch[1],
        packets = patch[2],
        splits = pick {1, 1, 2, 7, 600},
      })
      local multiple = pick {1, 4}
      cases.check(impl, {multiple * math.random(90), multiple * math.random(150),
        by_columns = pick {false, true}, a = pick {"dense", "padded"}, beta = pick {false, 2} or nil})
    end
  end)

  for _, dtype in ipairs(cases.DTYPES) do
    it("is right in " .. dtype .. " at every width of packet and at extreme shapes", function()
      for _, shape in ipairs {{300, 300}, {302, 302}, {40000, 3}, {3, 40000}, {1, 70001}, {70001, 1}} do
        cases.check("tuned", {shape[1], shape[2], dtype = dtype})
        cases.check("tuned", {shape[1], shape[2], dtype = dtype, by_columns = true})
      end
    end)
  end

  it("gives the same bits on every run, when blocks share a sum", function()
    local stored, x = gpu.randn {16 * 200000}, gpu.randn {200000}
    for _, a in ipairs {stored:view {16, 200000}, stored:view {200000, 16}:t()} do
      local first
      assert(#gpu.launches(function() first = gpu.gemv(a, x, {impl = "tuned"}):totable() end) == 2)
      for _ = 1, 5 do
        support.assert_equal(gpu.gemv(a, x, {impl = "tuned"}):totable(), first)
      end
    end
  end)

  it("reaches elements past 2^32", function()
    local side = 66000
    if gpu.memory().free < 3 * side * side then
      pending("needs 13 GB of device memory")
    end
    local a <close> = gpu.zeros({side, side}, {dtype = "f16"})
    local x = gpu.ones({side}, {dtype = "f16"})
    a[{side, side - 1}] = 3
    local y, transposed = gpu.gemv(a, x, {impl = "tuned"}), gpu.gemv(a:t(), x, {impl = "tuned"})
    assert(y[side] == 3 and y:norm1():item() == 3)
    assert(transposed[side - 1] == 3 and transposed:norm1():item() == 3)
  end)
end)

describe("the ladder", function()
  it("takes any size of block and a length that ends inside a tile", function()
    for _, name in ipairs {"coalesced", "constant", "shared"} do
      cases.check(gpu.impl("gemv", name, {threads = 50, unroll = 4}), {70, 12291, by_columns = true})
    end
  end)

  it("keeps each stream's x apart in constant memory", function()
    local a, runs = gpu.ones {16384, 64}:t(), {}
    for i = 1, 4 do
      runs[i] = {stream = gpu.stream(), x = gpu.full({16384}, i), out = gpu.empty {64}}
    end
    for _, run in ipairs(runs) do
      run.stream:run(function() gpu.gemv(a, run.x, {out = run.out, impl = "constant"}) end)
    end
    for i, run in ipairs(runs) do
      assert(run.out[1] == 16384 * i)
    end
  end)
end)
