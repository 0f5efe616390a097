-- Right kernels give right answers on CPU tensors, with no alarm. A GPU must give the same.
local support = require "support"

local N = 1024

before_each(support.needs_compiler)

local ptx

--- The file takes seconds to compile, so that is done once.
local function kernel(name)
  local arch = gpu.info().compute and gpu.info().compute >= 80 and gpu.info().arch or "sm_80"
  ptx = ptx or support.file("programs.ptx", gpu.kernel {file = support.root .. "/tests/emulator/programs.cu",
    name = "calls", arch = arch, options = "-lineinfo", limits = {stack = 4096}}:ptx())
  local symbol = support.read(ptx):match("%.entry (_Z%d+" .. name .. "[%w_]*)")
  return gpu.kernel {file = ptx, name = symbol, arch = arch, limits = {stack = 4096}}
end

local function x_at(i)
  return (i * 7919 + 13) % 101
end

local function sum_of(first, last, term)
  local sum = 0
  for i = first, last do
    sum = sum + (term or x_at)(i)
  end
  return sum
end

local function fibonacci(n)
  return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2)
end

local USUAL = {grid = 4, block = 256}
local PROGRAMS = {
  {"calls", USUAL, function(i) return fibonacci(x_at(i) % 11) * (i % 2 == 0 and 2 or -1) end},
  {"grid_sync", {grid = 16, block = 64, cooperative = true}, function(i) return x_at(N - 1 - i) end},
  {"groups", USUAL, function(i)
    local odd = sum_of(i & ~255, i | 255, function(j) return x_at(j) % 2 end)
    return sum_of(i & ~63, i | 63) + sum_of(i & ~7, i) + x_at(i) % 2 + odd
  end},
  {"pipeline", USUAL, function(i) return x_at(i ~ 255) + x_at(i ~ 32) end},
  {"named_barriers", {grid = 1, block = 64}, function(i) return x_at(i ~ 31) end},
  {"locks", {grid = 4, block = 40}, function(i) return i == 0 and sum_of(0, 159) or 0 end},
  {"thrifty", USUAL, function(i) return i == 0 and 100 or 0 end},
  {"bit_fields", USUAL, function(i)
    return (x_at(i ~ 2) % 8 == 3 and 2 or -x_at(i ~ 2) - x_at(0)) + (x_at(i) % 16 ~ 5)
  end},
  {"wide_division", USUAL, function(i) return (1 << x_at(0) - 10) + x_at(i) end},
  {"harmless", USUAL, function(i)
    local t = i % 256
    return i == N - 1 and 1000 or t >= 250 and 0 or 7 + (t < 128 and x_at(i + 128) or 0) + x_at(i ~ 1)
  end},
}

--- The start of each instance's mangled arguments, its dtypes and shape, and whether a is stored by columns.
local PRODUCTS = {
  {"I6__halfS0_fL", "f16", "f32", 16, 16, 16},
  {"I6__halfS0_S0_L", "f16", "f16", 32, 8, 16, true},
  {"I13__nv_bfloat16", "bf16", "f32", 8, 32, 16, true},
  {"IN6nvcuda4wmma9precision", "f32", "f32", 16, 16, 8},
  {"Iaai", "i8", "i32", 16, 16, 16, true},
  {"Iddd", "f64", "f64", 8, 8, 4},
}

local has_gpu = gpu.device():find("^cuda") and gpu.info().compute >= 80
for _, device in ipairs {"cpu", has_gpu and gpu.device() or nil} do
  describe("on " .. device, function()
    for _, program in ipairs(PROGRAMS) do
      local name, launch, answer = table.unpack(program)
      it(name, function()
        local values, want = {}, {}
        for i = 0, N - 1 do
          values[i + 1], want[i + 1] = x_at(i), answer(i)
        end
        local x, y = gpu.tensor(values, {dtype = "i32", device = device}),
          gpu.zeros({N}, {dtype = "i32", device = device})
        kernel(name):launch(launch, x, y)
        support.passes(y, gpu.tensor(want, {dtype = "i32", device = device}))
      end)
    end

    for _, product in ipairs(PRODUCTS) do
      local mangled, factor, sum, m, n, k, by_columns = table.unpack(product)
      it(("wmma of %s into %s"):format(factor, sum), function()
        local function small(shape)
          return gpu.empty(shape, {dtype = "i32", device = device}):randint(-4, 4):to("f64")
        end
        local a, b, c = small {m, k}, small {n, k}, small {m, n}
        local got = c:to(sum):clone()
        kernel("tile_product" .. mangled):launch({grid = 1, block = 32},
          (by_columns and a:t():contiguous() or a):to(factor), b:to(factor), got)
        support.assert_equal(got:to("f64"):totable(), (gpu.gemm(a, b:t()) + c):totable())
      end)
    end
  end)
end

local function on_hopper(source, compiler)
  local x = gpu.arange(0, 128, {dtype = "f32", device = "cpu"})
  gpu.kernel {source = source, arch = "sm_90a", compiler = compiler}:launch({grid = 1, block = 64}, x)
  return x
end

it("a bulk copy is ordered by its mbarrier", function()
  local source = [[__global__ void f(float *x) {
    __shared__ __align__(16) float tile[64];
    __shared__ unsigned long long barrier;
    unsigned to = __cvta_generic_to_shared(tile), at = __cvta_generic_to_shared(&barrier), done = 0;
    if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%%0], 1;" ::"r"(at));
    __syncthreads();
    if (threadIdx.x == 0)
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%%0], 256;"
                   "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                   "[%%1], [%%2], 256, [%%0];" ::"r"(at), "r"(to), "l"(x + 64) : "memory");
    while (%s && !done)
      asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%%1], 0; selp.b32 %%0, 1, 0, p;}"
                   : "=r"(done) : "r"(at) : "memory");
    x[threadIdx.x] = tile[63 - threadIdx.x];
  }]]
  local x = on_hopper(source:format(true))
  support.assert_equal({x[1], x[64]}, {127, 64})
  gpu.assert_error(function() on_hopper(source:format(false)) end, "race: in f")
end)

it("alloca gives each thread memory of its own", function()
  local x = on_hopper([[__global__ void f(float *x) {
    int n = x[threadIdx.x] + 1;
    volatile float *own = static_cast<float *>(alloca(4 * n));
    for (int i = 0; i < n; i++) own[i] = 2 * i;
    x[threadIdx.x] = own[n / 2];
  }]], "nvcc")
  support.assert_equal({x[1], x[64]}, {0, 64})
end)
