-- Kernels that need more than a launch: child kernels, textures, and the context's limits.
local kernels = require "kernels"
local support = require "support"

local ONE, contains, equal = kernels.ONE, support.assert_contains, support.assert_equal

before_each(support.needs_compiler)

local FAMILY = [[
  __global__ void child(int *x) { x[threadIdx.x] = threadIdx.x + 1; }
  __global__ void parent(int *x) { child<<<1, 4>>>(x); }
]]

for _, compiler in ipairs {"nvrtc", "nvcc"} do
  describe("a kernel that launches a kernel, from " .. compiler, function()
    it("is linked with the device's runtime", function()
      local opts = {source = FAMILY, name = "parent", compiler = compiler}
      local k = gpu.kernel(opts)
      equal({k.signature, k:description().options}, {"parent(int* x)", {}})
      local built = require "gpu.kernel.build" (k:description())
      contains(built.binary.image, "__cuda_syscall_cnpv2LaunchDevice")
    end)

    it("runs", function()
      support.needs_gpu()
      local x = gpu.zeros({4}, {dtype = "i32"})
      gpu.kernel {source = FAMILY, name = "parent", compiler = compiler}:launch(ONE, x)
      equal(x:totable(), {1, 2, 3, 4})
    end)
  end)
end

describe("a texture", function()
  local function reader(texel, fetch)
    return gpu.kernel {source = ("__global__ void read(cudaTextureObject_t t, %s *y) { *y = %s; }")
      :format(texel, fetch)}
  end

  kernels.it_plans("is what a cudaTextureObject_t takes", function()
    local k, x = reader("float", "tex1Dfetch<float>(t, 2)"), gpu.zeros {8}
    equal(k.signature, "read(cudaTextureObject_t t, float* y)")
    k:launch(ONE, gpu.texture(x), x)
    k:launch(ONE, gpu.texture(gpu.zeros({5, 7, 2}, {dtype = "u8"}), {channels = 2, copy = true}), x)
    gpu.assert_error(function() k:launch(ONE, x, x) end, "gpu.texture(t)")
    local texture = gpu.texture(x)
    x:free()
    gpu.assert_error(function() k:launch(ONE, texture, gpu.zeros {1}) end, "has been freed")
  end)

  kernels.it_plans("refuses what the hardware cannot read", function()
    local vector, matrix = gpu.zeros {64}, gpu.zeros {8, 8}
    for text, arguments in pairs {
      ["got f64"] = {vector:to("f64")},
      ["got one on cpu"] = {gpu.zeros({8}, {device = "cpu"})},
      ["one or two dimensions, got"] = {gpu.zeros {8, 8, 8}},
      ["and then its channels"] = {matrix, {channels = 4}},
      ["must be 1, 2 or 4"] = {matrix, {channels = 3}},
      ["from 1 to 2^28 texels"] = {gpu.zeros {0}, {copy = true}},
      ["pass copy = true"] = {gpu.zeros {8, 7}},
      ["contiguous rows"] = {matrix:t()},
      ["multiple of 512"] = {vector:narrow(1, 2, 8)},
      ["use tex2D"] = {vector, {filter = "linear"}},
      ["need 'normalized'"] = {matrix, {address = "wrap"}},
      ["needs floats"] = {matrix:to("i32"), {filter = "linear"}},
      ["'unit' needs integers"] = {matrix, {unit = true}},
      ["must be a tensor"] = {1},
    } do
      gpu.assert_error(function() gpu.texture(table.unpack(arguments)) end, text)
    end
  end)

  it("reads its tensor as the options say", function()
    support.needs_gpu()
    local function read(texel, fetch, texture)
      local y = gpu.zeros({}, {dtype = texel == "int" and "i32" or "f32"})
      reader(texel, fetch):launch(ONE, texture, y)
      return y:item()
    end
    local x = gpu.arange(1, 256):to("f32")
    local live, image = gpu.texture(x), x:reshape {16, 16}
    equal(read("float", "tex1Dfetch<float>(t, 2)", live), 3)
    equal(read("float", "tex1Dfetch<float4>(t, 2).y", gpu.texture(x:reshape {64, 4}, {channels = 4})), 10)
    equal(read("int", "tex1Dfetch<int>(t, 2)", gpu.texture(x:to("i32"), {copy = true})), 3)
    equal(read("float", "tex2D<float>(t, 2.5f, 1.5f)", gpu.texture(image)), 19)
    equal(read("float", "tex2D<float>(t, 2.5f, 1.5f)", gpu.texture(image:t(), {copy = true})), 34)
    equal(read("float", "tex2D<float>(t, 3.0f, 1.5f)", gpu.texture(image, {filter = "linear"})), 19.5)
    equal(read("float", "tex2D<float>(t, 99.0f, 0.5f)", gpu.texture(image)), 16)
    equal(read("float", "tex2D<float>(t, 99.0f, 0.5f)", gpu.texture(image, {address = "border"})), 0)
    equal(read("float", "tex2D<float>(t, 1.1f, 0.0f)",
      gpu.texture(image, {address = "wrap", normalized = true})), 2)
    local white = gpu.full({3, 3}, 255, {dtype = "u8"})
    equal(read("float", "tex2D<float>(t, 1.5f, 1.5f)", gpu.texture(white, {unit = true, copy = true})), 1)
    x:fill(7)
    equal(read("float", "tex1Dfetch<float>(t, 2)", live), 7)
  end)
end)

describe("the context's limits", function()
  local SOURCE = [[
    __device__ __noinline__ int down(int depth) {
        volatile int kept[16];
        kept[depth % 16] = depth;
        return depth == 0 ? 0 : down(depth - 1) + kept[depth % 16];
    }
    __global__ void recurse(int *x, int depth) { *x = down(depth); }
    __global__ void allocate(int *x, size_t bytes) {
        volatile char *block = (char *)malloc(bytes);
        if (block) block[bytes - 1] = 1;
        *x = block ? block[bytes - 1] : 0;
        free((void *)block);
    }
    __global__ void chatter() { printf("line %d\n", blockIdx.x * blockDim.x + threadIdx.x); }
    __global__ void quiet(int *x) { *x = 1; }
  ]]

  --- In a process of its own, since a limit lasts, and cannot rise once it has been used.
  local function run(code)
    local result = support.gpulua {"-e", ("local source = %q\n%s"):format(SOURCE, code)}
    return support.output_of(result), result.stderr
  end

  it("are named in a warning to the kernels that depend on them", function()
    local _, warnings = run [[gpu.plan(function()
      for _, name in ipairs {"recurse", "allocate", "quiet"} do gpu.kernel {source = source, name = name} end
      local chatter = gpu.kernel {source = source, name = "chatter"}
      chatter:launch {grid = {100, 4}, block = 256}
    end)]]
    for name, limit in pairs {recurse = "stack", allocate = "heap", chatter = "printf"} do
      assert(warnings:find(("warning: %s [^\n]*limits = {%s = "):format(name, limit)), warnings)
    end
    equal(select(2, warnings:gsub("warning", "")), 3)
  end)

  it("give no warning once they are set, or where few threads print", function()
    local _, warnings = run [[gpu.plan(function()
      gpu.kernel {source = source, name = "recurse", limits = {stack = 2^14}}
      gpu.kernel {source = source, name = "allocate", limits = {heap = 2^26}}
      gpu.kernel {source = source, name = "chatter", limits = {printf = 2^26}}
        :launch {grid = 400, block = 256}
      gpu.kernel {source = source, name = "chatter"}:launch {grid = 4, block = 256}
    end)]]
    assert(not warnings:find("warning"), warnings)
  end)

  it("are checked, and are part of a kernel's identity", function()
    local opts = {source = SOURCE, name = "quiet"}
    local plain = gpu.kernel(opts)
    opts.limits = {stack = 4096}
    assert(gpu.kernel(opts).fingerprint ~= plain.fingerprint)
    equal(gpu.kernel(gpu.kernel(opts):description()).fingerprint, gpu.kernel(opts).fingerprint)
    kernels.refused({source = SOURCE, limits = {stak = 1}}, "did you mean 'stack'")
    kernels.refused({source = SOURCE, limits = {heap = 0}}, "at least 1")
  end)

  it("allow recursion 100 deep, a malloc of 32 MiB and 102400 lines of printf", function()
    support.needs_gpu()
    local output = run [[
      local x, one = gpu.zeros({}, {dtype = "i32"}), {grid = 1, block = 1}
      gpu.kernel {source = source, name = "allocate", limits = {heap = 2^26}}:launch(one, x, 2^25)
      assert(x:item() == 1)
      gpu.kernel {source = source, name = "recurse", limits = {stack = 2^14}}:launch(one, x, 100)
      assert(x:item() == 5050)
    ]]
    equal(output, "")
    output = run [[
      gpu.kernel {source = source, name = "chatter", limits = {printf = 2^26}}
        :launch {grid = 400, block = 256}
      gpu.sync()
    ]]
    equal(select(2, output:gsub("line %d+\n", "")), 102400)
  end)
end)
