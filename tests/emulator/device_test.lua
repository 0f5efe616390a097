-- The emulator as a user meets it: launches on CPU tensors, and the emulated device.
local process = require "gpu.process"
local status = require "gpu.status"
local support = require "support"
local system = require "gpu.system"

local contains, equal = support.assert_contains, support.assert_equal

local ONE = {grid = 1, block = 1}

before_each(support.needs_compiler)

local function kernel(body, opts)
  return gpu.kernel {source = ("__global__ void f(float *x) {\n%s\n}"):format(body),
    arch = opts and opts.arch or "sm_80"}
end

--- The message of a launch on the CPU, which must fail with this kind.
local function failure(kind, k, launch, x)
  local ran, message = pcall(k.launch, k, launch or ONE, x or gpu.zeros({4}, {device = "cpu"}))
  assert(not ran and status.of_error(message) == kind, message)
  return message
end

local function on_emulator(script, device)
  return support.output_of(support.gpulua({"--device", device or "emu", "-e", script},
    {cwd = support.folder()}))
end

describe("a launch on CPU tensors", function()
  it("refuses by name what the emulator lacks, before it runs anything", function()
    local x = gpu.zeros({4}, {device = "cpu"})
    local k = kernel('x[0] = 1;\nasm volatile("wgmma.fence.sync.aligned;");', {arch = "sm_90a"})
    contains(failure("unsupported", k, ONE, x), "does not have wgmma.fence.sync.aligned, used at <source>:3")
    assert(x[1] == 0)
    contains(failure("unsupported", kernel "x[0] = tex1Dfetch<float>(1, 0);"), "does not have tex.1d")
  end)

  it("keeps to the limits of the kernel's architecture", function()
    local body, launch = "extern __shared__ float s[]; s[0] = 1;", {grid = 1, block = 1, shared = 100 << 10}
    contains(failure("unsupported", kernel(body, {arch = "sm_75"}), launch), "the limit is 65536")
    kernel(body):launch(launch, gpu.zeros({4}, {device = "cpu"}))
  end)

  it("names a failed assert, and leaves the kernel usable", function()
    local k = kernel "assert(x[0] > 0); x[1] = 2;"
    contains(failure("trap", k), "at <source>:2, thread 0 of block 0 fails assert(x[0] > 0)")
    local x = gpu.ones({4}, {device = "cpu"})
    k:launch(ONE, x)
    assert(x[2] == 2)
  end)

  it("cannot reach a tensor that it was not given", function()
    local other = gpu.zeros({4}, {device = "cpu"})
    failure("stray write", kernel(("*(float *)%d = 1;"):format(other:pointer())))
    assert(other[1] == 0)
  end)

  it("follows a pointer that is stored in a tensor", function()
    local k = gpu.kernel {source = "__global__ void f(long *at, int i) { ((float *)*at)[i] = 1; }"}
    local x = gpu.zeros({4}, {device = "cpu"})
    local at = gpu.tensor({x:pointer()}, {dtype = "i64", device = "cpu"})
    k:launch(ONE, at, 3)
    assert(x[4] == 1)
    gpu.assert_error(function() k:launch(ONE, at, 4) end, "stray write")
  end)

  it("tells of a grid that is too large to wait for itself", function()
    local k = kernel("atomicAdd(x, 1); while (atomicAdd(x, 0) < gridDim.x) {}", {arch = "sm_75"})
    k:launch({grid = 40, block = 1, shared = 40 << 10}, gpu.zeros({1}, {device = "cpu"}))
    contains(failure("barrier", k, {grid = 41, block = 1, shared = 40 << 10}),
      "no room to start the other blocks")
  end)

  it("prints as a GPU does", function()
    equal(on_emulator([==[gpu.kernel {source = [[__global__ void f() {
      printf("%d %5.2f %s %lld %c %-4x|%*u%%\n", threadIdx.x - 1, 1.5f, "é", 1ll << 40, 'a', 255, 3, 7); }]]}
      :launch {grid = 1, block = 2}]==], "cpu"),
      "-1  1.50 é 1099511627776 a ff  |  7%\n0  1.50 é 1099511627776 a ff  |  7%\n")
  end)

  it("stops at Ctrl-C", function()
    local script = [[local k = gpu.kernel {source =
      '__global__ void f(volatile int *x) { printf("in"); while (*x >= 0) *x = 1 - *x; }'}
      k:launch({grid = 1, block = 1}, gpu.zeros({1}, {dtype = "i32"}))]]
    local child <close> = assert(process.spawn({system.executable(), "--device", "cpu", "-e", script},
      {stdout = "pipe", stderr = "pipe"}))
    repeat
      process.poll({child})
    until (child:read("stdout") or "in") ~= ""
    child:kill("INT")
    assert(child:wait(20) == 130)
    contains(child:read("stderr"), "interrupted")
  end)
end)

describe("a race that changes no result", function()
  local function reverse(shuffle)
    local k = gpu.kernel {arch = gpu.info().arch or "sm_80",
      source = [[__global__ void f(const float *x, float *y) {
      __shared__ float tile[32];
      tile[threadIdx.x] = x[blockIdx.x * 32 + threadIdx.x];]] .. shuffle .. [[
      y[blockIdx.x * 32 + threadIdx.x] = tile[31 - threadIdx.x]; }]]}
    return function(d, p) k:launch({grid = p.rows, block = 32}, d.x, d.y) end
  end
  local problem = gpu.problem {sizes = {rows = {1, 40}}, reference = function(d) return {y = d.x:flip(2)} end,
    setup = function(p, draw) return {x = draw {p.rows, 32}, y = gpu.empty {p.rows, 32}} end}

  it("is found in the cases that conformance sends to the emulator", function()
    local function emulate(candidate)
      local values = {caller = "conformance", problem = problem, seed = 1, functions = {fn = candidate}}
      local passed = {{rows = 1, dtype = "f32"}, {rows = 33, dtype = "f32"}}
      local run = {passed = passed, verdicts = {{}, {draw = "integers"}}}
      return require("gpu.conformance.emulation").run(values, run, gpu.info().arch or "sm_80")
    end
    equal(emulate(reverse "__syncwarp();"), {passed = 2})
    equal(emulate(function(d) d.y:copy(d.x:flip(2)) end),
      {passed = 0, obstacle = "it launches no kernel of its own"})
    assert(emulate(reverse "").failure.kind == "race")
    contains(emulate(reverse "if (x[0] == 7) y[0] = tex1Dfetch<float>(1, 0);").obstacle,
      "does not have tex.1d")
  end)

  it("fails conformance on a GPU, unless emulate = false", function()
    support.needs_gpu()
    local ok, report = gpu.conformance(problem, reverse "")
    assert(not ok and report.kind == "race" and report.message:find("on the emulator"), tostring(report))
    assert(gpu.conformance(problem, reverse "", {emulate = false}))
    ok, report = gpu.conformance(problem, reverse "__syncwarp();")
    assert(ok and report.emulated_cases > 0, tostring(report))
  end)
end)

describe("the emulated device", function()
  it("is a GPU of the architecture that is named, without NVIDIA's libraries", function()
    local info = gpu.info("emu:sm_86")
    equal({info.device, info.arch, info.emulated, info.shared_per_block},
      {"emu:sm_86", "sm_86", true, 99 << 10})
    gpu.assert_error(function() gpu.info("emu:sm_12") end, "sm_75")
    local a = gpu.ones({2, 2}, {device = "emu"})
    gpu.assert_error(function() gpu.gemm(a, a, {impl = "cublas"}) end,
      "unsupported: cublas does not run on the emulator")
  end)

  local SCALE = [==[
    local k = gpu.kernel {source = [[__global__ void f(const float *x, float *y, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      while (n < 0) y[0]++;
      if (i < n) y[i] = 2 * x[i]; }]]}
    local problem = gpu.problem {name = "scale", sizes = {n = {1, 1 << 26}}, problems = {{n = 1 << 26}},
      setup = function(p, draw) return {x = draw {p.n}, y = gpu.empty {p.n}} end,
      reference = function(d) return {y = 2 * d.x} end}
    local function with(extra)
      return function(d, p) k:launch({grid = p.n // 64 + 1, block = 64}, d.x, d.y, p.n + extra) end
    end
  ]==]

  it("counts in place of timing, and makes a row of each fault", function()
    local output = on_emulator(SCALE .. [[
      local d = {x = gpu.randn {128}, y = gpu.empty {128}}
      local function right() with(0)(d, {n = 128}) end
      local function stray() with(1)(d, {n = 128}) end
      local race = gpu.race({right = right, stray = stray}, {out = d.y, expect = 2 * d.x})
      assert(race.right.status == "ok" and not race.right.median
        and race.right.counts.global_bytes == 8 * 128)
      assert(race.stray.status == "wrong" and race.stray.kind == "stray read" and not race.stray.counts)
      print(race, gpu.bench(function() with(0)(d, {n = 128}) end))]])
    contains(output, "emulated A100, nothing was timed, checked")
    contains(output, "emulated, not timed: ")
  end)

  it("sweeps at a small size, meets the time-out, resumes, and writes every report", function()
    on_emulator(SCALE .. [[
      local function sweep()
        return gpu.sweep {problem = problem, params = {extra = {0, 1, -1 << 20}}, timeout = 2,
          journal = "j.jsonl", baseline = with(0), run = function(d, p) with(p.extra)(d, p) end}
      end
      local results, kinds = sweep(), {}
      for _, row in ipairs(results.rows) do kinds[row.point.extra] = row.kind or row.status end
      assert(kinds[0] == "ok" and kinds[1] == "stray read" and kinds[-1 << 20] == "timeout",
        tostring(results))
      assert(results.rows[1].point.n == 1 << 16 and not results:best() and sweep().rows[1].resumed)
      for _, extension in ipairs {"json", "csv", "md", "html", "t4.json"} do
        results:save("r." .. extension)
      end
      gpu.assert_error(function() results:save "r.svg" end, "timed rows")
      gpu.assert_error(function() gpu.compare("r.json", "r.json") end, "nothing was timed")]])
  end)

  it("names the tensor of a fault in conformance", function()
    contains(on_emulator(SCALE .. [[
      local ok, report = gpu.conformance(problem, with(1))
      assert(not ok and report.kind == "stray read" and report.operand == "x" and report.emulated)
      print(report)]]), "<source>:4")
  end)

  it("grows the sizes until a capped grid shows, and says which stay out of reach", function()
    local output = on_emulator [=[
      local k = gpu.kernel {source = [[__global__ void copy(const float *x, float *y, int n) {
        int i = blockIdx.x * 256 + threadIdx.x;
        if (i < n) y[i] = x[i];
      }]]}
      local function check(most_rows, most_cols, most_blocks, where)
        local problem = gpu.problem {sizes = {rows = {1, most_rows}, cols = {1, most_cols}}, where = where,
          setup = function(p, draw) return {x = draw {p.rows, p.cols}, y = gpu.empty {p.rows, p.cols}} end,
          reference = function(d) return {y = d.x} end}
        print(select(2, gpu.conformance(problem, function(d)
          local n = d.x:numel()
          k:launch({grid = math.min((n + 255) // 256, most_blocks), block = 256}, d.x, d.y, n)
        end, {isolate = false})))
      end
      check(100000, 1, 256)
      check(1000, 1000, 256, function(p) return p.rows == p.cols end)
      check(1 << 30, 1, 1 << 22, function(p) return p.rows & p.rows - 1 == 0 end)
    ]=]
    contains(output, "unwritten at cols = 1, rows = 65537\n")
    contains(output, "unwritten at cols = 259, rows = 259\n")
    contains(output, "not checked: rows above 2097152\n")
  end)

  it("records graphs, and maps pinned memory", function()
    on_emulator([[
      local k = gpu.kernel {source = "__global__ void f(float *x, float v) { x[threadIdx.x] += v; }"}
      local host = gpu.zeros({4}, {device = "cpu", pinned = true})
      local x, y = host:mapped(), gpu.zeros {4}
      local graph = gpu.graph(function()
        k:launch({grid = 1, block = 4}, x, 1.5)
        y:copy(x * 2)
      end)
      assert(host[1] == 0)
      graph:launch()
      graph:launch()
      assert(host[4] == 3 and y[4] == 6)]])
  end)
end)
