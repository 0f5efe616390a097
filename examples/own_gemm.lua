-- Takes the kernel out of a whole CUDA program, checks it, and races it against cuBLAS.
local args = gpu.args {n = 2048, tile = 128, patch = 8}
if not gpu.info().cuda then return print("own_gemm needs a gpulua that was built with CUDA") end

local name = ("sgemm<%d, %d>"):format(args.tile, args.patch)
local sgemm = gpu.kernel {file = "kernels/sgemm.cu", name = name, compiler = "nvcc"}
print(sgemm)
if gpu.device() == "cpu" then return print("compiled; there is no GPU to run it on") end

local function mine(a, b, c)
  local m, n, k, side = c.shape[1], c.shape[2], a.shape[2], args.tile / args.patch
  local grid = {math.ceil(n / args.tile), math.ceil(m / args.tile)}
  sgemm:launch({grid = grid, block = {side, side}}, a, b, c, m, n, k)
end

local ok, report = gpu.conformance("gemm", mine)
print(report)
assert(ok)

local n = args.n
local a, b, c = gpu.randn {n, n}, gpu.randn {n, n}, gpu.empty {n, n}
local race = gpu.race({
  mine = function() mine(a, b, c) end,
  cublas = function() gpu.gemm(a, b, {out = c, impl = "cublas"}) end,
}, {baseline = "cublas", flops = 2 * n ^ 3, out = c, expect = gpu.reference.gemm(a, b)})
print(race)
race:assert_ok()
