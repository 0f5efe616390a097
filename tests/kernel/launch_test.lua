-- Users' kernels on a GPU, real or emulated.
local kernels = require "kernels"
local native = require "gpu.native"
local support = require "support"
local system = require "gpu.system"

local assert_equal, ONE = support.assert_equal, kernels.ONE

local function needs_sm_90()
  support.needs_gpu()
  if gpu.info().compute < 90 then
    pending("needs sm_90")
  end
end

local function storing(value)
  return ("__global__ void f(float *p) { *p = %s; }"):format(value)
end

describe("a user's kernel", function()
  support.needs_kernels()

  it("runs, and is seen by gpu.launches", function()
    local k, x, y = gpu.kernel {source = kernels.SAXPY}, gpu.randn {1000}, gpu.randn {1000}
    local want = 2 * x + y
    local launches = gpu.launches(function() k:launch({grid = 4, block = 256}, 1000, 2.0, x, y) end)
    gpu.assert_close(y, want)
    assert(#launches == 1 and launches[1].name == "saxpy")
  end)

  it("gets each kind of number as its parameter's type", function()
    local k = gpu.kernel {source = [[
      #include <cuda_bf16.h>
      #include <cuda_fp16.h>
      enum Mode { A, B };
      __global__ void f(double *out, signed char a, unsigned short b, int c, unsigned d, long long e,
                        size_t g, float x, double y, half h, __nv_bfloat16 bf, bool flag, Mode mode) {
          double all[] = {1. * a, 1. * b, 1. * c, 1. * d, 1. * e, 1. * g, x, y, float(h), float(bf),
                          1. * flag, 1. * mode};
          for (double value : all) *out++ = value;
      }]]}
    local out = gpu.empty({12}, {dtype = "f64"})
    local values = {-128, 65535, -2 ^ 31, 2 ^ 32 - 1, -(1 << 50), 2 ^ 63, 2, 0.1, -1.5, 2 ^ 100, 1, 1}
    k:launch(ONE, out, table.unpack(values))
    assert_equal(out:totable(), values)
  end)

  it("gets views at their offsets, pointers with their strides, and null", function()
    local k = gpu.kernel {source = "__global__ void f(float *p, int step, int *none) { p[step] = !none; }"}
    local x = gpu.zeros {3, 3}
    k:launch(ONE, x[2], 0, 0)
    k:launch(ONE, x:t()[3]:pointer(), 3, 0)
    k:launch(ONE, x:pointer() + 8 * 4, 0, 0)
    assert_equal(x:totable(), {{0, 0, 0}, {1, 0, 1}, {0, 0, 1}})
    local wide = gpu.empty({4}, {dtype = "f64"})
    gpu.assert_error(function() k:launch(ONE, wide:pointer(), 0, 0) end, "of f32, got one of f64")
    local address = x:pointer()
    x:free()
    gpu.assert_error(function() k:launch(ONE, address, 0, 0) end, "the t:pointer() of a live one")
  end)

  it("gets a struct, which keeps its tensor alive", function()
    local k = gpu.kernel {source = [[
      struct Job { const float *from; int index; double scale; };
      __global__ void f(Job job, float *out) { *out = job.scale * job.from[job.index]; }]]}
    local function job()
      local from = gpu.tensor {1, 2, 3}
      return gpu.bytes(string.pack("!Tid", from:pointer(), 2, 0.5))
    end
    local packed, out = job(), gpu.empty {1}
    collectgarbage()
    gpu.zeros {3}
    k:launch(ONE, packed, out)
    assert(out:item() == 1.5)
  end)

  it("gets 48 KiB of dynamic shared memory beside static, and all that there is", function()
    local k = gpu.kernel {source = [[
      __global__ void f(float *out, int last) {
          __shared__ float fixed[256];
          extern __shared__ float dynamic[];
          fixed[threadIdx.x] = 1, dynamic[last - threadIdx.x] = last;
          __syncthreads();
          *out = fixed[255] + dynamic[last];
      }]]}
    local out = gpu.empty {1}
    for _, bytes in ipairs {48 * 1024, gpu.info().shared_per_block - k.shared_bytes, 1024} do
      k:launch({grid = 1, block = 256, shared = bytes}, out, bytes // 4 - 1)
      assert(out:item() == bytes // 4)
    end
  end)

  it("runs in clusters, of any size that the GPU has", function()
    needs_sm_90()
    local source = [[
      __global__ void DIMS f(unsigned *out) {
          asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(out[blockIdx.x]));
      }]]
    local free, out = gpu.kernel {source = source, defines = {DIMS = ""}}, gpu.empty({16}, {dtype = "u32"})
    for _, size in ipairs {2, 16} do
      free:launch({grid = 16, block = 1, cluster = size}, out)
      assert(out[16] == size - 1)
    end
    gpu.kernel {source = source, defines = {DIMS = "__cluster_dims__(4)"}}:launch({grid = 16, block = 1}, out)
    assert(out[16] == 3)
  end)

  it("synchronises its grid in a cooperative launch", function()
    local k = gpu.kernel {source = [[
      #include <cooperative_groups.h>
      __global__ void f(int *count, int *seen) {
          atomicAdd(count, 1);
          cooperative_groups::this_grid().sync();
          seen[blockIdx.x] = *count;
      }]]}
    local count, seen = gpu.zeros({1}, {dtype = "i32"}), gpu.empty({4}, {dtype = "i32"})
    k:launch({grid = 4, block = 64, cooperative = true}, count, seen)
    assert_equal(seen:totable(), {256, 256, 256, 256})
  end)

  it("has the occupancy that the driver allows a cooperative launch", function()
    support.needs_gpu()
    local source = [[
      __global__ void f(float *x) {
          if (!x) return;
          float kept[KEPT];
          for (int i = 0; i < KEPT; i++) kept[i] = x[i * 999 + threadIdx.x];
          __syncthreads();
          for (int i = 0; i < KEPT; i++) x[i * 777 + threadIdx.x] = kept[i];
      }]]
    for _, opts in ipairs {{}, {kept = 70}, {prefer = "shared"}, {prefer = "l1"}} do
      local k = gpu.kernel {source = source, defines = {KEPT = opts.kept or 1}, prefer = opts.prefer}
      for _, shape in ipairs {{32, 0}, {96, 0}, {200, 7000}, {512, 20000}, {64, 60000}} do
        local block, shared = table.unpack(shape)
        local grid = select(2, k:occupancy(block, shared)) * gpu.info().sm_count
        local function fits(blocks)
          return pcall(k.launch, k, {grid = blocks, block = block, shared = shared, cooperative = true}, 0)
        end
        local case = ("%s, preferring %s, with %d threads and %d bytes"):format(k, opts.prefer, block, shared)
        assert(fits(grid), "too many blocks for " .. case)
        assert(not fits(grid + 1), "too few blocks for " .. case)
        support.assert_contains(select(2, fits(grid + 1)), "needs all its blocks on the GPU at once")
      end
    end
  end)

  it("copies a box through a tensor map", function()
    needs_sm_90()
    local k = gpu.kernel {file = support.root .. "/examples/kernels/tma_copy.cu",
      defines = {BOX_ROWS = 8, BOX_COLUMNS = 32}}
    local x, y, box = gpu.randn {20, 44}, gpu.zeros {21, 48}, {box = {8, 32}}
    local inside = y[{{1, 20}, {1, 44}}]
    k:launch({grid = {2, 3}, block = 1}, gpu.tensor_map(x, box), gpu.tensor_map(inside, box))
    assert_equal(inside:totable(), x:totable())
    inside:fill(0)
    assert(y:amax():item() == 0)
  end)

  it("reads constants from tensors and bytes, in order, and again after a reload", function()
    local source = [[
      namespace filter { static __constant__ float weights[2]; }
      __device__ int offset;
      __global__ void f(float *p) { *p = filter::weights[1] + offset; }]]
    local file, out = support.file("f.cu", source), gpu.empty {3}
    local k = gpu.kernel {file = file}
    k:set_constant("filter::weights", gpu.tensor {{1, 0}, {2, 0}}:t()[1])
    k:launch(ONE, out:narrow(1, 1, 1))
    k:set_constant("filter::weights", gpu.tensor({3, 4}, {device = "cpu"}))
    k:set_constant("offset", gpu.bytes(string.pack("i", 10)))
    k:launch(ONE, out:narrow(1, 2, 1))
    assert(system.write_file(file, (source:gsub("%+", "*"))))
    k:reload()
    k:launch(ONE, out:narrow(1, 3, 1))
    assert_equal(out:totable(), {2, 14, 40})
  end)

  it("runs from a whole program", function()
    local k = gpu.kernel {file = "tutorial.cu", name = "matvec<4>", compiler = "nvcc"}
    local a, x, y = gpu.randn {100, 64}, gpu.randn {64, 1}, gpu.empty {100, 1}
    k:set_constant("d_vector", x)
    k:launch({grid = 1, block = 128}, a, y, 100)
    gpu.assert_close(y, gpu.reference.gemm(a, x))
  end)

  it("runs from PTX and from a cubin, but not from another architecture's", function()
    support.needs_gpu()
    local function files(arch)
      local compiled = assert(native.compile {path = "a.cu", name = "f", arch = arch, options = {},
        headers = {}, version = "",
        text = 'extern "C" __global__ void f(float *p, float x, int n) { *p = x * n; }'})
      return support.file("f.ptx", compiled.ptx), support.file("f.cubin", compiled.image)
    end
    for _, file in ipairs {files(gpu.info().arch)} do
      local out = gpu.zeros {1}
      gpu.kernel {file = file}:launch(ONE, out, 1.5, -4)
      assert(out:item() == -6)
    end
    local other = gpu.kernel {file = select(2, files(gpu.info().compute == 75 and "sm_90" or "sm_75"))}
    gpu.assert_error(function() other:launch(ONE, 0, 1.5, 1) end, "compiled for another architecture")
  end)

  it("prints, in order with the script, even if nothing waits for it", function()
    local result = support.gpulua {"-e", [[
      local k = gpu.kernel {source = '__global__ void f(int n) { printf("gpu %d\\n", n); }'}
      print("before")
      k:launch({grid = 1, block = 1}, 1)
      gpu.sync()
      print("after")
      k:launch({grid = 1, block = 1}, 2)]]}
    assert(result.stdout == "before\ngpu 1\nafter\ngpu 2\n", result.stdout .. result.stderr)
  end)

  it("goes to the current stream", function()
    local k, out, stream = gpu.kernel {source = storing(1)}, gpu.zeros {1}, gpu.stream()
    stream:run(function() k:launch(ONE, out) end)
    assert(out:item() == 1)
  end)

  it("is held by a graph, with its tensors however they were passed", function()
    local out = gpu.zeros {1}
    local graph = gpu.graph(function()
      local k = gpu.kernel {source = [[
        struct Box { float *p; };
        __global__ void f(float *out, float *a, float *b, Box c) { *out += *a + *b + *c.p; }]]}
      local a <close>, b, c = gpu.full({1}, 1), gpu.full({1}, 2), gpu.full({1}, 4)
      k:launch(ONE, out, a, b:pointer(), gpu.bytes(string.pack("T", c:pointer())))
    end)
    collectgarbage()
    local bystanders = {gpu.zeros {1}, gpu.zeros {1}, gpu.zeros {1}}
    graph:launch()
    graph:launch()
    assert(out:item() == 14)
    assert((bystanders[1] + bystanders[2] + bystanders[3]):item() == 0)
  end)

  it("stays as a graph recorded it, and may be collected while another is being recorded", function()
    local file, out = support.file("f.cu", storing(1)), gpu.zeros {1}
    local k, doomed = gpu.kernel {file = file}, {gpu.kernel {source = storing(3)}}
    doomed[1]:launch(ONE, out)
    local graph = gpu.graph(function()
      doomed[1] = nil
      collectgarbage()
      k:launch(ONE, out)
    end)
    assert(system.write_file(file, storing(2)))
    k:reload()
    collectgarbage()
    graph:launch()
    assert(out:item() == 1)
    k:launch(ONE, out)
    assert(out:item() == 2)
  end)
end)
