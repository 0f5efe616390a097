-- Host functions and `gpulua judge` on the emulator.
local support = require "support"

before_each(support.needs_compiler)

local function run(script, ...)
  return support.output_of(support.gpulua {"--device", "emu", support.file("script.lua", script), ...})
end

it("CUB's block algorithms, scan, sum, sort and selection are right, and raise no alarm", function()
  support.assert_contains(run([[
    local block, scan, sum, sort, keep_odd =
      gpu.host_function {file = arg[1], name = {"block", "scan", "sum", "sort", "keep_odd"}}
    local function same(a, b) assert(a:to("i64"):eq(b:to("i64")):all():item()) end
    for _, n in ipairs {513, 4099, 40001} do
      local x, y = gpu.empty({n}, {dtype = "i32"}):randint(-9999, 9999), gpu.empty({n}, {dtype = "i32"})
      block(x, y)
      same(y:narrow(1, 1, 512), x:narrow(1, 1, 512):sort():cumsum())
      assert(y[513] == y[512])
      scan(x, y, n)
      same(y, x:cumsum())
      sum(x, y, n)
      assert(y[1] == x:sum():item())
      sort(x, y, n)
      same(y, (x:sort()))
      local odd = (x & 1):sum():item()
      keep_odd(x, y, n)
      assert(y[1] == odd and (x:narrow(1, 1, odd) & 1):sum():item() == odd)
    end
    print "done"
  ]], support.root .. "/tests/emulator/cub.cu"), "done")
end)

local SAXPY = [[
#include <cstdlib>
__constant__ float one;
__global__ void add(float a, const float *x, float *y, int n) {
    int i = blockIdx.x * 256 + threadIdx.x;
    if (BOUNDS) y[i] += one * a * x[i];
}
extern "C" void solve(const float *x, float *y, float a, int n) {
    float value = 1;
    cudaMemcpyToSymbol(one, &value, sizeof value);
    add<<<(n + 255) / 256, 256>>>(a, x, y, n);
    if (cudaGetLastError() != cudaSuccess) exit(1);
}
]]

it("gpulua judge gives a verdict on each file, and counts in place of times", function()
  local folder = support.folder {
    ["right.cu"] = SAXPY:gsub("BOUNDS", "i < n"),
    ["stray.cu"] = SAXPY:gsub("BOUNDS", "i <= n"),
    ["texture.cu"] =
      'extern "C" void solve(const float *, float *, float, int) { cudaDestroyTextureObject(0); }',
    ["saxpy.lua"] = [[return gpu.problem {
      sizes = {n = {1, 300}}, problems = {{n = 300}}, signature = {"x", "y", "a", "n"},
      setup = function(p, draw) return {x = draw {p.n}, y = draw {p.n}, a = 3} end,
      reference = function(d) return {y = d.y + d.a * d.x} end}]],
  }
  local env = {GPULUA_DEVICE = gpu.device_count() > 0 and "emu:sm_86"} -- with no GPU, it chooses the emulator
  local result = support.gpulua({"judge", "saxpy.lua", "right.cu", "stray.cu", "texture.cu"},
    {cwd = folder, env = env})
  assert(result.code == 1, result.stdout .. result.stderr)
  for _, part in ipairs {"where nothing is timed", "right.cu: ok", "stray.cu: stray read", "stray.cu:5",
    "does not have cudaDestroyTextureObject", "instructions"} do
    support.assert_contains(result.stdout, part)
  end

  assert(require("gpu.system").write_file(folder .. "/wrapper.cu", '#include "right.cu"'))
  result = support.gpulua({"judge", "saxpy.lua", "wrapper.cu"}, {cwd = folder, env = env})
  support.assert_contains(support.output_of(result), "where nothing is timed")
end)
