-- A scan in three kernels, called through its own C++ launcher, checked, and raced against CUB.
local args = gpu.args {n = 1 << 24}
if not gpu.info().cuda then return print("own_scan needs a gpulua that was built with CUDA") end

local mine = gpu.host_function {file = "kernels/scan.cu", name = "solve"}
print(mine)
if gpu.device() == "cpu" then return print("compiled; there is no GPU to run it on") end

local ok, report = gpu.conformance(gpu.problems.scan, mine)
print(report)
assert(ok)

local cub = gpu.host_function {file = "kernels/scan_cub.cu", name = "solve"}
local race = gpu.race({mine = mine, cub = cub},
  {problem = gpu.problems.scan, at = {n = args.n}, baseline = "cub", kernels = true})
print(race)
race:assert_ok()
