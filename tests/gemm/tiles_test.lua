-- Kernels with tile sizes other than their presets.
local cases = require "gemm.cases"
local support = require "support"

support.needs_gpu()
before_each(function() gpu.seed(2) end)

local function step(name, bm, bn, bk, tm, tn)
  return gpu.impl("gemm", name, {bm = bm, bn = bn, bk = bk, tm = tm, tn = tn})
end

describe("a step of the ladder", function()
  for _, sizes in ipairs {
    {"naive", 3, 7},
    {"block_tile", 5, 12, 7},
    {"thread_tile", 18, 40, 5, 3, 2},
    {"vectorized", 12, 40, 12, 4, 8}, -- an odd count of threads, which does not divide the tiles
    {"double_buffer", 24, 20, 4, 8, 4},
    {"double_buffer", 64, 128, 32, 4, 4}, -- more than 48 KiB of shared memory
  } do
    it("is right as " .. table.concat(sizes, " "), function()
      local impl, bm, bn, bk = step(table.unpack(sizes)), sizes[2], sizes[3], sizes[4] or 1
      cases.check(impl, {2 * bm, bn, 3 * bk})
      cases.check(impl, {bm + 1, 2 * bn - 1, bk + 1, beta = 1, b = "columns"})
    end)
  end

  it("says why it cannot take some sizes", function()
    for why, impl in pairs {
      ["4096 threads"] = step("block_tile", 64, 64, 8),
      ["must divide bm x bn"] = step("thread_tile", 64, 64, 8, 5, 4),
      ["multiples of 4"] = step("vectorized", 64, 64, 8, 2, 4),
      ["1024 sums a thread"] = step("double_buffer", 256, 256, 8, 32, 32),
      ["bytes of shared memory"] = step("double_buffer", 256, 256, 128, 8, 8),
      ["loads a step"] = step("thread_tile", 16, 16, 64, 16, 16),
    } do
      support.assert_contains(select(2, cases.try(impl, {8, 8, 8})), why)
    end
  end)
end)

describe("tuned", function()
  local function tuned(tile, splits)
    return gpu.impl("gemm", "tuned", {bm = tile[1], bn = tile[2], splits = splits})
  end

  for _, tile in ipairs(cases.TUNED_TILES) do
    local bm, bn = tile[1], tile[2]
    -- Between them these put each loader on each side, at depths that fill the ring of stages or do not.
    it(("is right with a %dx%d tile"):format(bm, bn), function()
      for _, k in ipairs {2, 16, 37, 131} do
        cases.check(tuned(tile, 1), {bm + 3, bn + 4, k, alpha = 2, beta = k % 2 == 1 and -1 or nil})
      end
      cases.check(tuned(tile, 1), {bm + 4, bn + 1, 70, a = "columns"})
      cases.check(tuned(tile, 1), {bm + 1, bn - 1, 70, a = "columns", b = "columns", out = "padded"})
    end)

    it(("splits k with a %dx%d tile"):format(bm, bn), function()
      cases.check(tuned(tile, 3), {bm + 1, bn + 4, 100, batch = 2, alpha = 2, beta = 3})
      cases.check(tuned(tile, 40), {5, 8, 1300, out = "shifted"})
    end)
  end

  it("splits only the last wave of many tiles", function()
    local tile = cases.TUNED_TILES[#cases.TUNED_TILES]
    cases.check(tuned(tile, 2), {11 * tile[1] - 3, 13 * tile[2], 40, beta = 1})
  end)

  it("gives the same bits on every run", function()
    local a, b = gpu.randn {40, 4000}, gpu.randn {4000, 48}
    support.assert_repeats(function() return gpu.gemm(a, b, {impl = "tuned"}) end, gpu.reference.gemm(a, b))
  end)

  it("says when it has no such tile", function()
    support.assert_contains(select(2, cases.try(tuned {48, 48}, {8, 8, 8})), "no tile with bm = 48")
  end)
end)
