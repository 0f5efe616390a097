local support = require "support"

local ON_GPU = gpu.device() ~= "cpu"
local OPS = ON_GPU and 100000 or 20000
local SIZES = {16, 32} -- few, since each may need kernels of its own
local SOURCE = "__global__ void twice(float *x) { x[threadIdx.x] *= 2; }"

--- Functions of a square matrix, each of which is at least one op and leaves garbage behind.
local function make_ops()
  local own, filter, stream = {impl = ON_GPU and "tuned" or "reference"}, gpu.ones {1, 1, 1, 1}, gpu.stream()
  local ops = {
    function(a) return a:t()[{{1, 8}}]:contiguous() end,
    function(a) return a + a end,
    function(a) return gpu.gemm(a, a, own) end,
    function(a) return gpu.gemm(a, a) end,
    function(a) return gpu.gemv(a, a[1]) end,
    function(a) return gpu.conv2d(a:view {1, 1, #a, #a}, filter, own) end,
    function(a) return gpu.randn(a.shape) end,
    function(a) return a:sum(2) end,
    function(a) return gpu.empty {math.random(#a * 64)} end,
    function(a) return stream:run(a.clone, a) end,
    function(a) stream:wait(gpu.event():record()):run(a.clone, a):free() end,
    function(a) assert(not pcall(gpu.gemm, a, filter)) end,
  }
  local kernel = ON_GPU and gpu.kernel {source = SOURCE}
  ops[#ops + 1] = kernel and function(a) kernel:launch({grid = 1, block = #a}, a:clone()) end or nil
  -- These wait for the device or call much of the driver, and so come rarely.
  local rare = {
    function(a) return a:sum():item() end,
    function(a) return a:to("cpu") end,
    function(a) gpu.stream():run(a.clone, a) end,
    function(a) gpu.graph(function() return (a + a):sum(2) end):launch() end,
  }
  return ops, rare
end

local function resident_bytes()
  return support.read("/proc/self/status"):match("VmRSS:%s*(%d+) kB") * 1024
end

local function settle()
  for _ = 1, 3 do
    collectgarbage()
  end
  gpu.sync()
  return gpu.memory(), collectgarbage("count") * 1024
end

describe("a long run of mixed ops", function()
  it("keeps the device's memory and the host's flat", function()
    math.randomseed(1)
    local matrices, ops, rare = {}, make_ops()
    for i, n in ipairs(SIZES) do
      matrices[i] = gpu.ones {n, n}
    end
    local function run(count)
      local most = 0
      for i = 1, count do
        local list = i % 400 == 0 and rare or ops
        list[math.random(#list)](matrices[math.random(#matrices)])
        most = i % 1000 == 0 and math.max(most, gpu.memory().blocks) or most
      end
      return most
    end
    run(OPS // 4)
    local before, lua_before = settle()
    local resident = resident_bytes()
    local most_blocks = run(OPS * 3 // 4)
    local after, lua_after = settle()

    support.assert_equal({after.used, after.blocks}, {before.used, before.blocks})
    assert(most_blocks < 15000, most_blocks)
    assert(after.peak < 64 << 20, after.peak)
    assert(lua_after - lua_before < 64 << 10, lua_after - lua_before)
    -- The CPU's run is LeakSanitizer's to watch, and that keeps freed memory resident.
    assert(not ON_GPU or resident_bytes() - resident < 32 << 20, resident_bytes() - resident)
    support.assert_equal(gpu.gemm(matrices[1], matrices[1]):sum():item(), SIZES[1] ^ 3)
  end)
end)
