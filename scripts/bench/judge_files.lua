-- How long `gpulua judge softmax` takes for one file and for many, none of which has been compiled before.
local drain = require "gpu.drain"
local json = require "gpu.json"
local new_scratch = require "gpu.scratch"
local process = require "gpu.process"
local system = require "gpu.system"
local toolkit = require "gpu.kernel.toolkit"

local args = gpu.args {files = 32}
local machine = gpu.info()
assert(machine.arch, "this benchmark needs a GPU")

local MOST_BEYOND_NVCC, MOST_FOR_32 = 4, 60 -- seconds; the second is for 16 cores

local SOURCE = [[
// Attempt %d.
#include <cfloat>
constexpr int THREADS = %d;

template <class Op> __device__ float block_reduce(float value, Op op) {
    __shared__ float of_warp[THREADS / 32];
    for (int distance = 16; distance > 0; distance /= 2)
        value = op(value, __shfl_xor_sync(0xffffffff, value, distance));
    __syncthreads();
    if (threadIdx.x %% 32 == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warp[0];
    for (int warp = 1; warp < THREADS / 32; warp++)
        value = op(value, of_warp[warp]);
    return value;
}

__global__ void softmax(const float *x, float *y, int cols) {
    x += (size_t)blockIdx.x * cols, y += (size_t)blockIdx.x * cols;
    float top = -FLT_MAX, sum = 0;
    for (int i = threadIdx.x; i < cols; i += THREADS)
        top = fmaxf(top, x[i]);
    top = block_reduce(top, [](float a, float b) { return fmaxf(a, b); });
    for (int i = threadIdx.x; i < cols; i += THREADS)
        sum += expf(x[i] - top);
    sum = block_reduce(sum, [](float a, float b) { return a + b; });
    for (int i = threadIdx.x; i < cols; i += THREADS)
        y[i] = expf(x[i] - top) / sum;
}

extern "C" void solve(const float *x, float *y, int rows, int cols) {
    softmax<<<rows, THREADS>>>(x, y, cols);
    cudaDeviceSynchronize();
}
]]

local scratch <close> = assert(new_scratch())
local written = 0

--- The names of so many new files.
local function new_files(count)
  local names = {}
  for i = 1, count do
    written = written + 1
    names[i] = ("softmax_%d.cu"):format(written)
    assert(system.write_file(scratch.path .. "/" .. names[i], SOURCE:format(written, 128 << written % 4)))
  end
  return names
end

--- How long a command takes, and what it prints. It has a compile cache of its own, which starts empty.
local function run(command)
  local start = gpu.clock()
  local child <close> = assert(process.spawn(command,
    {cwd = scratch.path, env = {XDG_CACHE_HOME = scratch.path}, stdout = "pipe"}))
  local output, code = drain(child)
  assert(code == 0, output)
  return gpu.clock() - start, output
end

local function judge(count)
  local seconds, output =
    run {system.executable(), "judge", "softmax", "--json", table.unpack(new_files(count))}
  assert(#json.decode(output).entries == count)
  return seconds
end

io.stdout:setvbuf "line" -- so that a run which is cut short shows how far it got
print(("%s, %d cores"):format(machine.name, system.cores()))
print(("one file, with an empty cache           %6.1f s"):format(judge(1)))

local nvcc = run {toolkit.nvcc(), "-O2", "-arch=" .. machine.arch, "--shared", "-Xcompiler=-fPIC", "-o",
  "plain.so", new_files(1)[1]}
print(("nvcc alone, one file                    %6.1f s"):format(nvcc))

local one = judge(1)
print(("one file, with gpulua's kernels cached  %6.1f s, %.1f s beyond nvcc (target: %d s)")
  :format(one, one - nvcc, MOST_BEYOND_NVCC))
print(("%-39s %6.1f s (target: %d s for 32 on 16 cores)")
  :format(args.files .. " files", judge(args.files), MOST_FOR_32))
