--- What the tests of gpu.kernel share.
local kernels = {}

kernels.SAXPY = [[
__global__ void saxpy(int n, float a, const float *__restrict__ x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
]]

kernels.ONE = {grid = 1, block = 1}

--- Fails unless gpu.kernel refuses these options with an error that contains `text`.
function kernels.refused(opts, text)
  return gpu.assert_error(function() gpu.kernel(opts) end, text)
end

--- A test that runs on a GPU that is only described, so that it can check launches on any machine.
function kernels.it_plans(name, fn)
  it(name, function() gpu.plan(fn) end)
end

return kernels
