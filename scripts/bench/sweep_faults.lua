-- Plants 10 crashes and 2 hangs among 50 points on the GPU. Does each get its right row, and at what cost?
gpu.args {}
assert(gpu.device() ~= "cpu", "this benchmark needs a GPU")

local SOURCE = [[
  #include <assert.h>
  __global__ void twice(const float *x, float *y, int point) {
      int i = threadIdx.x;
      if (point % 15 == 0) y[i - (1LL << 40)] = 1;
      if (point % 15 == 5) assert(i > 0);
      if (point % 15 == 10) *(float *)((char *)y + 1) = x[i];
      if (point % 25 == 1) {  // a hang that gives up by itself, in a few seconds
          for (long long start = clock64(); clock64() - start < 6000000000LL;) continue;
      }
      y[i] = 2 * x[i];
  }]]

local start = gpu.clock()
local results = gpu.sweep {
  name = "planted faults",
  params = {i = gpu.arange(1, 50, {dtype = "i32", device = "cpu"}):totable()},
  setup = function() return {x = gpu.rand {64}, y = gpu.empty {64}} end,
  kernel = function() return gpu.kernel {source = SOURCE} end,
  run = function(d, p, k) k:launch({grid = 1, block = 64}, d.x, d.y, p.i) end,
  expect = function(d) return {y = d.x * 2} end,
  timeout = 1,
}
print(results)

local right = 0
for i, row in ipairs(results.rows) do
  right = right + (row.status == (i % 5 == 0 and "crash" or i % 25 == 1 and "timeout" or "ok") and 1 or 0)
end
print(("%d of 50 rows are right, in %.1f s"):format(right, gpu.clock() - start))
os.exit(right == 50)
