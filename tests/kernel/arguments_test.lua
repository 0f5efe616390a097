-- What a launch refuses. These run on a GPU that is only described, and so on any machine.
local kernels = require "kernels"
local support = require "support"

local it_plans, ONE = kernels.it_plans, kernels.ONE

local function refused(text, k, ...)
  local arguments = table.pack(...)
  gpu.assert_error(function() k:launch(table.unpack(arguments, 1, arguments.n)) end, text)
end

local function taking(parameters, attributes)
  return gpu.kernel {source = ("struct S { float *p; int n; }; __global__ void %s f(%s) {}")
    :format(attributes or "", parameters)}
end

describe("a launch", function()
  before_each(support.needs_compiler)

  it("is seen by gpu.plan, with its resources", function()
    local k = gpu.kernel {source = kernels.SAXPY}
    local launches = gpu.plan(function()
      k:launch({grid = {2 ^ 2, 3}, block = 64, shared = 100}, 8, 2, gpu.empty {8}, gpu.empty {2, 4})
    end)
    support.assert_equal(launches, {{name = "saxpy", grid = {4, 3, 1}, block = {64, 1, 1}, shared_bytes = 100,
      registers = k.registers, spill_bytes = 0, stack_bytes = 0}})
  end)

  it_plans("needs the right count of arguments", function()
    local k = taking "int n"
    refused("f(int n) takes 1 argument, got 0", k, ONE)
    refused("f(int n) takes 1 argument, got 2", k, ONE, 1, 2)
    refused("argument 1 of f (int n) must be a number, got nil", k, ONE, nil)
    refused("the first argument must be a table such as {grid = 4, block = 256}, got nil", k)
    gpu.assert_error(function() k.launch(ONE, 1) end, "with a colon")
    gpu.assert_error(function() k.launch() end, "with a colon")
  end)

  it_plans("takes only the numbers that a parameter holds", function()
    local k = taking "int n, float a, size_t count, bool flag"
    k:launch(ONE, 2 ^ 31 - 1, 2, 2 ^ 63, true)
    k:launch(ONE, -2 ^ 31, math.huge, 0, 0)
    refused("argument 1 of f (int n) is 1099511627776.0, out of range for i32", k, ONE, 2 ^ 40, 2.0, 1, true)
    refused("is 1.5, out of range for i32", k, ONE, 1.5, 2, 1, true)
    refused("argument 2 of f (float a) is 1e+39, out of range for f32", k, ONE, 1, 1e39, 1, true)
    refused("(unsigned long count) is -1, out of range for u64", k, ONE, 1, 2, -1, true)
    refused("(bool flag) is 2, out of range", k, ONE, 1, 2, 1, 2)
    refused("must be a number, got '1'", k, ONE, "1", 2, 1, true)
    refused("must be a number, got a gpu.Tensor", k, ONE, 1, gpu.empty {1}, 1, true)
  end)

  it_plans("takes only the tensors that a pointer can read", function()
    local k, x = taking "const float *x", gpu.empty {4, 4}
    refused("(const float* x) must be a tensor of f32, got one of f64", k, ONE,
      gpu.empty({4}, {dtype = "f64"}))
    local both, on_cpu = taking "const float *x, const float *y", gpu.empty({4}, {device = "cpu"})
    refused("is on cpu, and the arguments before it are on a described cuda:0", both, ONE, x, on_cpu)
    refused("is on cpu, and the arguments before it", both, ONE, x, on_cpu:pointer())
    refused("is not contiguous", k, ONE, x:t())
    refused("must be a tensor, got nil", k, ONE, nil)
    refused("the t:pointer() of a live one, or 0, got 16", k, ONE, 16)
    k:launch(ONE, x:t():pointer())
    k:launch(ONE, 0)
    k:launch(ONE, gpu.empty {0})
    x:free()
    refused("has been freed", k, ONE, x)
  end)

  it_plans("is not fooled by a tensor that passed before, or by another in its place", function()
    local k, x = taking "float *x", gpu.empty {4}
    k:launch(ONE, x)
    x:free()
    refused("has been freed", k, ONE, x)
    for _ = 1, 20 do
      k:launch(ONE, gpu.empty {4})
      collectgarbage()
      collectgarbage()
      for _ = 1, 4 do
        assert(not pcall(k.launch, k, ONE, gpu.empty({4}, {dtype = "f64"})))
      end
    end
  end)

  it_plans("takes any dtype for void, char and structs, and wants vectors aligned", function()
    local k, x = taking "void *a, const char *b, S *c, float4 *d", gpu.empty {8}
    k:launch(ONE, x, x, x, x:narrow(1, 5, 4))
    refused("(float4* d) must start at a multiple of 16 bytes, and starts 4 past one", k, ONE, x, x, x,
      x:narrow(1, 2, 4))
  end)

  it_plans("takes a struct of the right size, whose tensors are alive", function()
    local k, x = taking "S s", gpu.empty {8}
    local packed = gpu.bytes(string.pack("!TiXT", x:pointer(), 8))
    k:launch(ONE, packed)
    refused("(S s) takes 16 bytes, got 12", k, ONE, gpu.bytes(string.pack("Ti", x:pointer(), 8)))
    refused("must be a gpu.bytes or a gpu.tensor_map, got 'text'", k, ONE, "text")
    x:free()
    refused("points to a tensor that has been freed", k, ONE, packed)
    gpu.assert_error(function() gpu.bytes(1) end, "must be a string")
    gpu.assert_error(function() gpu.bytes(("x"):rep(65537)) end, "the limit is 65536")
  end)

  it_plans("takes a tensor map", function()
    local k = gpu.kernel {source = [[
      #include <cuda.h>
      __global__ void f(const __grid_constant__ CUtensorMap map) {}]]}
    local x = gpu.empty {64, 64}
    k:launch(ONE, gpu.tensor_map(x, {box = {8, 32}, swizzle = 128}))
    gpu.assert_error(function() gpu.tensor_map(x) end, "'box' is required")
    gpu.assert_error(function() gpu.tensor_map(x, {box = {8}}) end, "each of the tensor's 2 dimensions")
    gpu.assert_error(function() gpu.tensor_map(x, {box = {8, 64}, swizzle = 128}) end, "the swizzle's 128")
    gpu.assert_error(function() gpu.tensor_map(x:t(), {box = {8, 8}}) end, "stride")
  end)

  it_plans("needs a shape that the GPU can run", function()
    local k = taking ""
    for text, opts in pairs {
      ["option 'grid' is required"] = {block = 1},
      ["option 'block' is required"] = {grid = 1},
      ["did you mean 'block'"] = {grid = 1, blocks = 1},
      ["each key of the options must be a name"] = {1, 256},
      ["grid must be an integer, got 3.5"] = {grid = 7 / 2, block = 1},
      ["grid must be at least 1, got 0"] = {grid = {1, 0}, block = 1},
      ["grid must be a list, but it has the key 'x'"] = {grid = {1, x = 4}, block = 1},
      ["grid must be a list with no gaps"] = {grid = {1, nil, 4}, block = 1},
      ["block must have one to three sizes, got 4"] = {grid = 1, block = {1, 1, 1, 1}},
      ["block must have one to three sizes, got 0"] = {grid = 1, block = {}},
      ["shared must be at least 0"] = {grid = 1, block = 1, shared = -1},
      ["unsupported: f: the block's x is 2048 threads"] = {grid = 1, block = 2048},
      ["unsupported: f: a block has 2048 threads"] = {grid = 1, block = {64, 32}},
      ["unsupported: f: the grid's y is 65536"] = {grid = {1, 65536}, block = 1},
      ["the limit is 232448"] = {grid = 1, block = 1, shared = 2 ^ 40},
      ["the grid's x is 3, which is no multiple of the cluster's 2"] = {grid = 3, block = 1, cluster = 2},
      ["a cluster has 32 blocks"] = {grid = 32, block = 1, cluster = 32},
    } do
      refused(text, k, opts)
    end
  end)

  it_plans("keeps to what the kernel was compiled for", function()
    local k = taking("", "__launch_bounds__(128) __cluster_dims__(2, 1, 1)")
    k:launch {grid = 4, block = 128}
    refused("its __launch_bounds__ allow 128", k, {grid = 2, block = 256})
    refused("no multiple of the cluster's 2", k, ONE)
    refused("its __cluster_dims__ say 2", k, {grid = 4, block = 1, cluster = 4})
  end)

  it("with clusters needs Hopper", function()
    gpu.plan(function() refused("clusters need sm_90", taking "", {grid = 2, block = 1, cluster = 2}) end,
      {arch = "sm_80"})
  end)

  it("runs on the emulator where there is no GPU", function()
    local code = [[gpu.kernel {source = '__global__ void f() { printf("ran"); }'}
      :launch {grid = 1, block = 1}]]
    support.assert_equal(support.gpulua({"--device", "cpu", "-e", code}).stdout, "ran")
  end)
end)

describe("a constant", function()
  before_each(support.needs_compiler)

  it_plans("must exist, have room and be of the value's dtype", function()
    local k = gpu.kernel {source = [[
      namespace filter { __constant__ float weights[4]; }
      __global__ void f(float *p) { *p = filter::weights[threadIdx.x]; }
    ]]}
    local function set(...)
      local name, value = ...
      return function() k:set_constant(name, value) end
    end
    k:set_constant("filter::weights", gpu.ones {4})
    gpu.assert_error(set("filter::weight", gpu.ones {4}), "did you mean 'filter::weights'")
    gpu.assert_error(set("filter::weights", gpu.ones {5}), "holds 16 bytes, and the value has 20")
    gpu.assert_error(set("filter::weights", gpu.ones({2}, {dtype = "f64"})), "float, and the value is f64")
    gpu.assert_error(set("filter::weights", {1, 2}), "must be a tensor or a gpu.bytes")
  end)
end)
