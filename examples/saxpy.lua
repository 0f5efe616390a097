-- The shortest way from a kernel to a checked result and its speed.
if not gpu.info().cuda then return print("saxpy needs a gpulua that was built with CUDA") end
local saxpy = gpu.kernel {source = [[
__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}]]}
if gpu.device() == "cpu" then return print(saxpy, "(compiled; there is no GPU to run it on)") end

local n = 2 ^ 24
local x, y = gpu.randn {n}, gpu.randn {n}
local want = 2 * x + y
local function run() saxpy:launch({grid = n / 256, block = 256}, n, 2, x, y) end
run()
gpu.assert_close(y, want)
print(gpu.bench(run, {bytes = 12 * n}))
