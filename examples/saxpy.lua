-- The shortest way from a kernel to a checked result and its speed.
if gpu.device() == "cpu" then return print("saxpy needs a GPU, or --device emu") end
local saxpy = gpu.kernel {source = [[__global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}]]}
local n = gpu.info().emulated and 2 ^ 14 or 2 ^ 24
local x, y = gpu.randn {n}, gpu.randn {n}
local function run() saxpy:launch({grid = n / 256, block = 256}, n, 2, x, y) end
print(gpu.race({saxpy = run}, {bytes = 12 * n, out = y, expect = 2 * x + y}))
