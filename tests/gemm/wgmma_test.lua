-- tuned on Hopper's tensor cores.
local cases = require "gemm.cases"
local support = require "support"
local tables = require "gpu.tables"

support.needs_hopper()
before_each(function() gpu.seed(3) end)

local function tuned(bm, bn, cluster_m, cluster_n, splits)
  return gpu.impl("gemm", "tuned",
    {bm = bm, bn = bn, cluster_m = cluster_m, cluster_n = cluster_n, splits = splits or 1})
end

describe("a tile", function()
  -- Every width, with the other choices taking turns.
  for i = 0, 12 do
    local bm, bn, cluster_m, cluster_n = i % 3 == 1 and 64 or 128, 64 + 16 * i, i % 2 + 1, i // 2 % 2 + 1
    local a, b = i % 5 < 2 and "columns" or "rows", i // 4 % 2 == 0 and "rows" or "columns"
    local dtype = i % 6 == 2 and "f16" or "bf16"
    it(("of %dx%d in a %dx%d cluster is right on %s, a by %s and b by %s"):format(
      bm, bn, cluster_m, cluster_n, dtype, a, b), function()
      local m, n = cluster_m * bm + 8, cluster_n * bn + 8
      cases.check(tuned(bm, bn, cluster_m, cluster_n), {m, n, 72, dtype = dtype, a = a, b = b, alpha = 2})
      cases.check(tuned(bm, bn, cluster_m, cluster_n), {24, 16, 1032, dtype = dtype, a = a, b = b})
      if i < 4 then
        cases.check(tuned(bm, bn, cluster_m, cluster_n, 3),
          {m, n, 136, batch = 2, dtype = dtype, a = a, b = b})
      end
    end)
  end
end)

it("a block goes through many tiles, whether or not a step is left to write each chunk", function()
  for _, k in ipairs {8, 264} do
    cases.check(tuned(128, 256, 2, 1), {24, 16, k, batch = 210, dtype = "bf16", a = "columns", b = "columns"})
    cases.check(tuned(128, 256, 2, 1, 2),
      {24, 16, k, batch = 140, dtype = "bf16", a = "columns", b = "columns"})
    cases.check(tuned(128, 208, 1, 1, 2), {8, 208, k, batch = 270, dtype = "bf16", b = "matrix", beta = 2})
  end
end)

--- tuned with these parameters, and with no cluster or split that they do not name.
local function only(params)
  return gpu.impl("gemm", "tuned",
    tables.merge({cluster_m = 1, cluster_n = 1, cluster_k = 1, splits = 1}, params))
end

for _, kind in ipairs {{"bf16"}, {"i8"}, {"e4m3"}, {"f32", "tf32"}} do
  describe("in " .. (kind[2] or kind[1]), function()
    local function check(params, case)
      cases.check(only(params), tables.merge({dtype = kind[1], precision = kind[2], b = "columns"}, case))
    end

    it("the blocks of a cluster share k, even if some get none of it", function()
      check({bm = 128, bn = 96, cluster_k = 2, cluster_m = 2}, {264, 104, 528})
      check({bm = 128, bn = 96, cluster_k = 4, cluster_n = 2}, {40, 200, 272, batch = 2})
      check({bm = 64, bn = 64, cluster_k = 8}, {70, 67, 1040, alpha = 2, beta = -1})
      check({bm = 128, bn = 96, cluster_k = 2, splits = 3}, {136, 104, 1552, batch = 2})
    end)

    it("a tile may have fewer rows than a warpgroup sums", function()
      check({bm = 16, bn = 64}, {40, 136, 272})
      check({bm = 32, bn = 64, cluster_n = 2, cluster_k = 2}, {72, 136, 528})
      check({bm = 16, bn = 64, cluster_m = 2, splits = 2}, {56, 72, 528})
    end)

    if kind[1] ~= "e4m3" then
      it("three warpgroups may share a tile", function()
        check({bm = 192, bn = 176}, {200, 184, 528})
        check({bm = 192, bn = 176, cluster_m = 2, cluster_n = 2}, {392, 360, 144, batch = 9, a = "columns"})
        check({bm = 192, bn = 176, cluster_k = 2, splits = 2}, {200, 184, 1040})
        check({bm = 192, bn = 176}, {197, 181, 144, alpha = 2})
      end)
    end

    it("tiles at the edges overlap their neighbours, with one job for a block and with many", function()
      for _, batch in ipairs {1, 40} do
        check({bm = 128, bn = 96}, {133, 104, 144, batch = batch})
        check({bm = 128, bn = 256, cluster_m = 2}, {133, 264, 400, batch = 2 * batch - 1})
      end
    end)

    it("a block's only tile is stored right when every other row starts within a sector", function()
      local n = (kind[1] == "bf16" or kind[1] == "e4m3") and 200 or 204
      check({bm = 64, bn = 80}, {70, n, 144, alpha = 2})
    end)

    it("a short b stays in shared memory while a block goes down a column", function()
      check({bm = 64, bn = 64}, {1000, 1096, 48})
      check({bm = 128, bn = 96, cluster_m = 2}, {776, 200, 80, batch = 7})
    end)
  end)
end

it("tf32 reads either operand across k", function()
  for _, a in ipairs {"rows", "columns"} do
    for _, b in ipairs {"rows", "columns"} do
      for _, params in ipairs {{bm = 128, bn = 96, cluster_n = 2}, {bm = 32, bn = 64, cluster_k = 2}} do
        cases.check(only(params), {136, 204, 76, precision = "tf32", a = a, b = b, alpha = 2})
      end
      cases.check(only {bm = 128, bn = 96, splits = 2}, {204, 136, 76, precision = "tf32", a = a, b = b})
    end
  end
end)

for _, kind in ipairs {{"bf16"}, {"i8"}, {"f32", "tf32"}, {"f32", "split"}} do
  describe(kind[2] or kind[1], function()
    local function check(case, splits)
      case.dtype, case.precision = kind[1], kind[2]
      cases.check(tuned(128, 112, 2, 1, splits), case)
    end

    it("takes operands in place", function()
      check {144, 160, 176, b = "columns"}
      check {144, 160, 176, b = "columns", alpha = 2, beta = -3}
      check({33, 48, 1040, b = "columns", batch = 2, alpha = -1, beta = 2}, 5)
    end)

    it("packs operands that the TMA cannot read", function()
      for _, layout in ipairs {"rows", "columns", "shifted", "gapped", "repeated_row"} do
        check {67, 131, 133, batch = 2, a = layout, b = layout}
      end
      check {67, 131, 3, batch = 2, a = "matrix", b = "repeated_matrix"}
    end)

    it("writes outputs that the TMA cannot", function()
      for _, layout in ipairs {"rows", "padded", "shifted", "gapped"} do
        check {21, 131, 16, b = "columns", out = layout, batch = 2, alpha = 2, beta = 3}
      end
    end)
  end)
end

it("tf32 rounds its operands to the nearest, so that their errors do not add up", function()
  local a, b = gpu.full({64, 64}, 1 + 0.75 * 2 ^ -10), gpu.ones {64, 64}
  assert(gpu.gemm(a, b:t(), {impl = "tuned", precision = "tf32"}):min():item() == 64 * (1 + 2 ^ -10))
end)

it("gives the same bits on every run, with k split or not", function()
  for _, kind in ipairs {{"bf16"}, {"f32", "split"}} do
    local a, b = gpu.randn({144, 2048}, {dtype = kind[1]}), gpu.randn({160, 2048}, {dtype = kind[1]}):t()
    for _, splits in ipairs {1, 5} do
      local opts = {impl = tuned(128, 112, 2, 1, splits), precision = kind[2]}
      assert(gpu.gemm(a, b, opts):eq(gpu.gemm(a, b, opts)):to("i32"):min():item() == 1)
    end
  end
end)
