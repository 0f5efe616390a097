-- A limit on registers lets more blocks into an SM, until the spills cost more than the extra warps gain.
-- Registers, spills and occupancy need no GPU; only the times do.
local args = gpu.args {limits = {255, 80, 64, 48, 32}}
if not gpu.info().cuda then return print("occupancy needs a gpulua that was built with CUDA") end

-- Each thread smooths a ring of 48 values again and again, and wants them all in registers.
local SOURCE = [[
__global__ void smooth(const float *x, float *y) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
    float ring[RING];
    for (int i = 0; i < RING; i++) ring[i] = x[i * threads + thread];
    for (int pass = 0; pass < 8; pass++)
        for (int i = 0; i < RING; i++) ring[i] = 0.5f * (ring[i] + ring[(i + 1) % RING]);
    for (int i = 0; i < RING; i++) y[i * threads + thread] = ring[i];
}]]
local RING, launch = 48, {grid = 2048, block = 256}

local kernels = {}
print("limit  registers  spills  blocks  occupancy  held back by")
for _, limit in ipairs(args.limits) do
  local k = gpu.kernel {source = SOURCE, defines = {RING = RING}, max_registers = limit}
  local fraction, blocks, why = k:occupancy(launch.block)
  print(("%5d  %9d  %6d  %6d  %8.0f%%  %s")
    :format(limit, k.registers, k.spill_bytes, blocks, 100 * fraction, why))
  kernels[limit] = k
end
if gpu.device() == "cpu" then return end

local x = gpu.randn {RING, launch.grid * launch.block}
local y, entrants = gpu.empty(x.shape), {}
for limit, k in pairs(kernels) do
  entrants["limit " .. limit] = function() k:launch(launch, x, y) end
end

local first = "limit " .. args.limits[1]
entrants[first]() -- the others must agree with it
local race = gpu.race(entrants, {baseline = first, bytes = 8 * x:numel(), out = y, expect = y:clone()})
print(race)
race:assert_ok()
