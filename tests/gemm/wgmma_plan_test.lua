-- What tuned launches for the dtypes of Hopper's tensor cores, on GPUs that are only described.
local support = require "support"

before_each(support.needs_compiler)

local SMS = 132
local OUT_DTYPES = {i8 = "i32", e4m3 = "bf16"}

--- `case` is {m, n, k} with any of dtype, precision, beta, params, arch, and `b = "columns"`.
local function launches_of(case)
  local m, n, k = table.unpack(case)
  local opts = {dtype = case.dtype or (case.precision and "f32" or "bf16")}
  return gpu.plan(function()
    local b = case.b == "columns" and gpu.empty({n, k}, opts):t() or gpu.empty({k, n}, opts)
    gpu.gemm(gpu.empty({m, k}, opts), b, {
      out = gpu.empty({m, n}, {dtype = OUT_DTYPES[opts.dtype] or opts.dtype}),
      beta = case.beta, precision = case.precision, impl = gpu.impl("gemm", "tuned", case.params or {}),
    })
  end, {arch = case.arch or "sm_90a"})
end

local function kernels_of(case)
  local names = {}
  for i, launch in ipairs(launches_of(case)) do
    names[i] = launch.name:match("[%w_]+")
  end
  return table.concat(names, " ")
end

-- A grid with one tile for each block and a persistent one are different kernels.
for _, n in ipairs {512, 4096} do
  it(("the kernels that need the most registers do not spill, at %d x %d"):format(n, n), function()
    local widest = {bm = 128, bn = 256, cluster_m = 2, cluster_n = 2, splits = 1}
    for _, case in ipairs {
      {n, n, 512, beta = 1, params = widest},
      {n, n - 1, 512, beta = 1, params = widest, dtype = "f16"},
      {n, n, 512, beta = 1, params = widest, dtype = "i8"},
      {n, n - 1, 512, params = widest, precision = "tf32"},
      {n, n, 512, params = widest, dtype = "e4m3"},
      {n, n, 512, params = {bm = 192, bn = 192}, precision = "tf32"},
      {n, n - 1, 512, params = {bm = 192, bn = 192}},
      {n, n - 1, 512, beta = 1, params = {bm = 128, bn = 128, splits = 1}, precision = "split"},
    } do
      for _, launch in ipairs(launches_of(case)) do
        assert(launch.spill_bytes == 0 and launch.stack_bytes == 0, launch.name .. " uses local memory")
      end
    end
  end)
end

it("a large problem gets wide tiles and a block on each multiprocessor", function()
  local launch = launches_of {6144, 11264, 3072}[1]
  support.assert_contains(launch.name, "WgmmaTile<128, 256,")
  assert(launch.grid[1] == SMS)
end)

it("a long k is split over at most one wave, and a short one is not", function()
  local launches = launches_of {96, 96, 1000000}
  local x, y, z = table.unpack(launches[1].grid)
  assert(x * y * z > SMS / 2 and x * y * z <= SMS)
  support.assert_contains(launches[2].name, "add_partials")
  support.assert_equal(kernels_of {96, 96, 256}, "wgmma_gemm")
end)

it("only operands that the TMA cannot read are packed, and not for a small product", function()
  support.assert_equal(kernels_of {64, 64, 64}, "wgmma_gemm")
  support.assert_equal(kernels_of {64, 64, 64, dtype = "i8", b = "columns"}, "wgmma_gemm")
  support.assert_equal(kernels_of {8, 64, 64, precision = "tf32"}, "wgmma_gemm")
  support.assert_equal(kernels_of {2048, 2048, 63}, "pack wgmma_gemm")
  support.assert_equal(kernels_of {64, 64, 64, dtype = "i8", params = {splits = 1}}, "pack wgmma_gemm")
  support.assert_equal(kernels_of {64, 64, 64, dtype = "i8"}, "small_gemm")
end)

it("a packed copy that does not fit in memory is done without", function()
  local launches = gpu.plan(function()
    local row = gpu.empty({1, 1 << 20}, {dtype = "bf16"})
    gpu.gemm(row:expand {1 << 17, 1 << 20}, row:t(), {impl = "tuned"})
  end)
  assert(#launches == 1)
  support.assert_contains(launches[1].name, "thread_tile")
end)

it("split takes f16 halves where they pay, and else sums in f64", function()
  support.assert_contains(kernels_of {1500, 1500, 1500, precision = "split"},
    "split_rows probe_sums wgmma_gemm")
  support.assert_contains(kernels_of {512, 512, 4096, precision = "split"}, "split_rows")
  assert(kernels_of {8, 5000, 5000, precision = "split"}:find("^dmma_gemm"))
  support.assert_equal(kernels_of {5000, 5000, 32, precision = "split"}, "dmma_gemm")
end)

it("parameters that name no kernel are refused, with the reason", function()
  for why, case in pairs {
    ["a multiple of 16 from 64 to 256"] = {64, 64, 64, params = {bn = 72}},
    ["a multiple of 16 from 64 to 192"] = {64, 64, 64, params = {bm = 192, bn = 256}},
    ["bm is 192, or a power of two from 16 to 128"] = {64, 64, 64, params = {bm = 96}},
    ["bm is a power of two"] = {64, 64, 64, beta = 1, params = {bm = 192}},
    ["from 64 to 128"] = {64, 64, 64, params = {bn = 256}, precision = "split"},
    ["no tile with bm = 48 and bn = 0 for this problem: it has 128x256, 128x128"] =
      {64, 64, 64, params = {bm = 48}, arch = "sm_80"},
    ["no tiles for this dtype and precision on sm_75"] = {64, 64, 64, params = {bm = 64, arch = 75}},
    ["arch must be a compute capability from 75 up"] = {64, 64, 64, params = {arch = 8}},
    ["cluster_k must be 1, 2, 4 or 8, got 3"] = {64, 64, 64, params = {cluster_k = 3}},
    ["at most 8 blocks"] = {64, 64, 64, params = {cluster_k = 8, cluster_m = 2}},
    ['cluster_k must be 1 with precision "split"'] =
      {64, 64, 64, params = {cluster_k = 2}, precision = "split"},
    ["no clusters"] = {64, 64, 64, params = {cluster_m = 2}, dtype = "f32"},
  } do
    gpu.assert_error(function() launches_of(case) end, why)
  end
end)
