-- Finding a kernel in a source as people write it: beside host code, overloaded, or one of many.
local kernels = require "kernels"
local support = require "support"
local system = require "gpu.system"
local toolkit = require "gpu.kernel.toolkit"

local refused, SAXPY = kernels.refused, kernels.SAXPY
local contains, equal = support.assert_contains, support.assert_equal

before_each(support.needs_compiler)

local PUTS = [[
  __global__ void put(float *x) { *x = 0.5f; }
  __global__ void put(const int *from, int *to) { *to = *from; }
  __global__ void put(int *p) { *p = 1; }
]]

for _, compiler in ipairs {"nvrtc", "nvcc"} do
  it("points a host function's name to gpu.host_function, with " .. compiler, function()
    local source = SAXPY .. "void solve(float *x) { saxpy<<<1, 1>>>(1, 1, x, x); }"
    refused({source = source, name = "solve", compiler = compiler}, "gpu.host_function")
  end)

  it("picks an overload by its parameters, and lists them all otherwise, with " .. compiler, function()
    equal(gpu.kernel {source = PUTS, name = "put(int*)", compiler = compiler}.signature, "put(int* p)")
    equal(gpu.kernel {source = PUTS, name = "put(const int *from, int *)", compiler = compiler}.signature,
      "put(const int* from, int* to)")
    local problem = refused({source = PUTS, name = "put", compiler = compiler}, "put(float *x)")
    contains(problem, "put(int *p)")
  end)
end

it("lists the overloads when none has the given parameters", function()
  refused({source = PUTS, name = "put(double*)"}, "put(float *x)")
end)

it("picks an overload from PTX", function()
  local file = support.file("puts.ptx", gpu.kernel {source = PUTS, name = "put(int*)"}:ptx())
  equal(#gpu.kernel {file = file, name = "put(const int*, int*)"}.params, 2)
end)

it("warns of a define that the source never names", function()
  local source = "__global__ void f(int *p) { const int tile_size_x = 2; *p = tile_size_x * USED; }"
  local code = ("print(gpu.kernel {source = %q, defines = {tile_sizex = 4, USED = 1, NDEBUG = 1}}.log)")
  local result = support.gpulua {"-e", code:format(source)}
  local warning =
    "<source>: warning: the source never names the define tile_sizex (did you mean 'tile_size_x'?)\n"
  equal(support.output_of(result), warning)
  contains(result.stderr, warning)
end)

it("knows the names that nvcc knows with no #include", function()
  local k = gpu.kernel {source = [[
    __global__ void f(float *x, int64_t n, uint i) {
        x[i] = n < INT_MAX ? -INFINITY : NAN + M_PI + offsetof(float2, y);
    }]]}
  equal({k.params[2].dtype, k.params[3].dtype, k.log}, {"i64", "u32", ""})
  equal(gpu.kernel {source = "__global__ void f(float *x) { *x = std::sqrt(*x); }"}.log, "")
  equal(gpu.kernel {source = "constexpr float NAN = 1; __global__ void f(float *x) { *x = NAN; }"}.log, "")
  local problem = refused({source = "__global__ void f(float *x) { *x = INFINITY + M_ISSING; }"}, "M_ISSING")
  assert(not problem:find('"INFINITY"'), problem)
end)

it("compiles the eight kernels of a program once with nvcc", function()
  local nvcc = assert(system.real_path(assert(toolkit.file("bin/nvcc"))))
  local folder = support.folder {
    ["bin/nvcc"] = ('#!/bin/sh\necho "$*" >>calls\nexec "%s" "$@"\n'):format(nvcc),
    ["eight.cu"] = [[
      enum class Mode : short { on };
      struct Pair { int a, b; };
      __global__ void one(float *x) { *x = 1; }
      extern "C" __global__ void two(int *x, int n) { *x = n; }
      __global__ void three(Mode mode, Pair pair, int *x) { *x = (int)mode + pair.b; }
      static __global__ void four(double *x) { *x = 4; }
      namespace ns { __global__ void five(short *x) { *x = 5; } }
      template <int N> __global__ void six(const int *x, int *y) { *y = *x * N; }
      __global__ void __launch_bounds__(1024, 2) eight(float *x) {
          float kept[60];
          for (int i = 0; i < 60; i++) kept[i] = x[i * 999 + threadIdx.x];
          __syncthreads();
          for (int i = 0; i < 60; i++) x[i * 777 + threadIdx.x] = kept[59 - i];
      }
      #if 0
      __global__ void retired() {}
      #endif
      int main() { four<<<1, 1>>>(0); six<6><<<1, 1>>>(0, 0); six<7><<<1, 1>>>(0, 0); }
    ]],
    ["main.lua"] = [[
      for _, name in ipairs {"one", "two", "three", "four", "ns::five", "six<6>", "six<7>", "eight"} do
        local k = gpu.kernel {file = "eight.cu", name = name, compiler = "nvcc"}
        print(k.signature, k.params[1].dtype, k.spill_bytes > 0, k.log)
      end
    ]],
  }
  support.output_of(support.run {"chmod", "+x", folder .. "/bin/nvcc"})
  local output = support.output_of(support.gpulua({"main.lua"},
    {cwd = folder, env = {CUDA_HOME = folder, XDG_CACHE_HOME = folder}}))
  equal(output, table.concat({"one(float* x)\tf32\tfalse", "two(int* x, int n)\ti32\tfalse",
    "three(short mode, Pair pair, int* x)\ti16\tfalse", "four(double* x)\tf64\tfalse",
    "ns::five(short* x)\ti16\tfalse", "six<6>(const int* x, int* y)\ti32\tfalse",
    "six<7>(const int* x, int* y)\ti32\tfalse", "eight(float* x)\tf32\ttrue", ""}, "\t\n"))
  equal(select(2, support.read(folder .. "/calls"):gsub("%-%-ptx%s", "")), 1)
  equal(#gpu.kernel {file = folder .. "/eight.cu", name = "six<8>", compiler = "nvcc"}.params, 2)
end)
