-- Host functions on CPU tensors, which need nvcc and no GPU.
local support = require "support"

local contains, equal = support.assert_contains, support.assert_equal

local FILE = support.root .. "/tests/host/functions.cu"
local NAMES = {"scale", "sums::strided<double, 2>", "put(float*)", "put(int *x)", "count", "has_counted",
  "apply", "stream_address", "report", "leave", "launch_too_many"}

local function on_cpu(values, dtype)
  return gpu.tensor(values, {device = "cpu", dtype = dtype or "f32"})
end

local f = {}

before_each(function()
  support.needs_nvcc()
  local opts = {file = FILE, name = NAMES, defines = {FACTOR = 3}}
  for i, made in ipairs(next(f) and {} or {gpu.host_function(opts)}) do
    f[NAMES[i]:match("^sums::(%a+)") or NAMES[i]] = made
  end
end)

describe("a host function", function()
  it("works on CPU tensors, beside a main that could not be linked", function()
    local y = on_cpu {0, 0, 0}
    equal(f.scale(on_cpu {1, 2, 3}, y, 3), nil)
    equal(y:totable(), {3, 6, 9})
    equal({f.scale.signature, f.scale.files, f.scale.log},
      {"scale(const float* x, float* y, int n)", {FILE}, ""})
    contains(tostring(f.scale), "host function scale(")
  end)

  it("may be a template or an overload, and returns its number", function()
    equal(f.strided(on_cpu({1, 2, 0.25}, "f64"), 3), 1.25)
    local float, int = on_cpu {0}, on_cpu({0}, "i32")
    f["put(float*)"](float)
    equal({f["put(int *x)"](int), float:item(), int:item()}, {-7, 0.5, -7})
  end)

  it("shares its source's variables with the others of its list", function()
    local calls = f.count()
    equal({f.has_counted(calls), f.count(), f.has_counted(calls)}, {true, calls + 1, false})
  end)

  it("takes structs, enums and references", function()
    local result = on_cpu({0}, "f64")
    equal(f.apply(gpu.bytes(string.pack("!diXd", 1.5, 2)), -1, 4, result), -1)
    equal(result:item(), -8)
  end)

  it("takes a stream, and is given the current one otherwise", function()
    local stream <close> = gpu.stream()
    equal({f.stream_address(0), f.stream_address(0, stream)}, {0, stream:handle()})
    stream:run(function() equal(f.stream_address(0), stream:handle()) end)
    assert((stream:handle() ~= 0) == (gpu.device() ~= "cpu"))
    gpu.assert_error(function() f.stream_address(0, "side") end,
      "argument 2 of stream_address (cudaStream_t stream)")
  end)

  it("has its arguments checked", function()
    local x, freed = on_cpu {1, 2}, on_cpu {1}
    freed:free()
    for text, arguments in pairs {
      ["takes 3 arguments, got 2"] = {x, x},
      ["takes 3 arguments, got 4"] = {x, x, 1, 1},
      ["argument 1 of scale (const float* x) must be a tensor of f32, got one of f64"] = {x:to("f64"), x, 1},
      ["argument 2 of scale (float* y) must be a tensor"] = {x, "y", 1},
      ["argument 3 of scale (int n)"] = {x, x, 2 ^ 31},
      ["not contiguous"] = {on_cpu {{1, 2}, {3, 4}}:t(), x, 1},
      ["freed"] = {freed, x, 1},
    } do
      gpu.assert_error(function() f.scale(table.unpack(arguments)) end, text)
    end
  end)

  it("raises a cudaError_t that it returns, and a launch that fails", function()
    equal(f.report(0), nil)
    gpu.assert_error(function() f.report(1) end, "report returned cudaErrorInvalidValue")
    gpu.assert_error(function() f.launch_too_many() end,
      gpu.device() == "cpu" and "needs a GPU" or "launch_too_many made a launch or a CUDA call that failed")
    equal(f.report(0), nil)
  end)

  it("raises when it exits, aborts, fails an assert, throws or faults, and the script goes on", function()
    for way, text in ipairs {"called exit(3)", "called abort()", "failed assert(way != asserts) at " .. FILE,
      "threw an exception: too few rows", "threw an exception that is no std::exception",
      "had a segmentation fault at address 0x10"} do
      contains(gpu.assert_error(function() f.leave(way) end, "leave " .. text), "call_test.lua")
      equal(f.leave(0), nil)
    end
  end)

  it("says which tensor it read that is on the GPU", function()
    support.needs_gpu()
    gpu.assert_error(function() f.scale(gpu.ones {4}, on_cpu {0, 0, 0, 0}, 4) end,
      "argument 1 of scale (const float* x) is on the GPU")
    equal(gpu.ones {4}:sum():item(), 4)
  end)

  it("is only checked on a GPU on paper", function()
    local calls = f.count()
    support.plan("sm_90a", function()
      f.count()
      f.scale(gpu.empty {4}, gpu.empty {4}, 4)
      gpu.assert_error(function() f.scale(gpu.empty {4}) end, "takes 3 arguments")
    end)
    equal(f.count(), calls + 1)
  end)
end)

describe("with a problem, a host function", function()
  local triple = gpu.problem {
    sizes = {n = {1, 300}},
    problems = {{n = 256}},
    signature = {"x", "y", "n"},
    setup = function(p, draw) return {x = draw {p.n}, y = gpu.empty {p.n}} end,
    reference = function(d) return {y = 3 * d.x} end,
  }

  local function needs_cpu()
    if gpu.device() ~= "cpu" then
      pending("needs the CPU as the default device")
    end
  end

  it("is a candidate, in workers too", function()
    needs_cpu()
    local verdict = gpu.judge(triple, f.scale, {max_time = 0.01})
    assert(verdict.ok and verdict.rows[1].median > 0, verdict.message)
    local wrong = triple:with {reference = function(d) return {y = 6 * d.x} end}
    equal(gpu.race({scale = f.scale}, {problem = wrong, isolate = false}).scale.kind, "scaled")
  end)

  it("gives the answer through expect, and cannot through reference", function()
    local scale = f.scale
    local function answer(d, p)
      local y = gpu.empty({p.n}, {device = "cpu"})
      scale(d.x:to("cpu"):to("f32"), y, p.n)
      return {y = y}
    end
    local function candidate(d) d.y:copy(d.x * 3) end
    local by_expect = triple:with {expect = answer}
    assert(gpu.conformance(by_expect, candidate))
    assert(not gpu.conformance(by_expect, function(d) d.y:copy(d.x) end, {isolate = false}))
    local by_reference = triple:with {reference = answer}
    gpu.assert_error(function() gpu.conformance(by_reference, candidate, {isolate = false}) end,
      "call it in 'expect'")
  end)

  it("is a baseline", function()
    needs_cpu()
    local race = gpu.race({mine = function(d) d.y:copy(d.x * 3) end},
      {problem = triple:with {baseline = f.scale}, isolate = false, max_time = 0.01})
    assert(race.baseline.baseline and race.mine.speedup, tostring(race))
  end)

  it("is built for each point of a sweep", function()
    needs_cpu()
    local results = gpu.sweep {
      problem = triple,
      params = {FACTOR = {3, 4}},
      kernel = function(p)
        return (gpu.host_function {file = FILE, name = NAMES, defines = {FACTOR = p.FACTOR}})
      end,
      run = function(d, p, scale) scale(d.x, d.y, p.n) end,
      timing = {max_time = 0.01},
    }
    equal({results:best().point.FACTOR, results.rows[2].kind}, {3, "scaled"})
  end)
end)
