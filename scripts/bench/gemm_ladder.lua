-- The f32 ladder against cuBLAS. Fails if a step is no faster than the one before, or misses its target.
local args = gpu.args {n = 4096}

local STEPS = {"naive", "block_tile", "thread_tile", "vectorized", "double_buffer", "tuned"}
local TARGETS = {double_buffer = 0.77, tuned = 0.90} -- of cuBLAS, on an H100 at n = 4096

local n = args.n
local a, b, c = gpu.randn {n, n}, gpu.randn {n, n}, gpu.empty {n, n}
local entrants = {}
for _, name in ipairs {"cublas", table.unpack(STEPS)} do
  entrants[name] = function() gpu.gemm(a, b, {out = c, impl = name}) end
end

local race = gpu.race(entrants,
  {name = "gemm_ladder", baseline = "cublas", flops = 2 * n ^ 3, out = c, expect = gpu.reference.gemm(a, b)})
print(race)
race:assert_ok()

for i, name in ipairs(STEPS) do
  local speedup, target, before = race[name].speedup, TARGETS[name] or 0, STEPS[i - 1]
  assert(speedup >= target, ("%s reaches %.3f of cuBLAS, short of %.2f"):format(name, speedup, target))
  assert(not before or speedup > race[before].speedup, ("%s is no faster than %s"):format(name, before))
end
