-- gpulua: alone
-- Host functions on the GPU: their work is in order with gpulua's, and none of it escapes a timing.
local json = require "gpu.json"
local support = require "support"

local contains, equal = support.assert_contains, support.assert_equal

local FILE = support.root .. "/tests/host/launchers.cu"
local NAMES = {"on_stream", "waits", "allocates", "on_side_stream", "resets", "on_late_thread",
  "join_threads", "dot_by_cublas"}
local WORK = 295e-6 -- seconds of each one's kernel, less a tick

local problem = gpu.problem {
  sizes = {n = {1, 1000}},
  problems = {{n = 1000}},
  signature = {"x", "y", "n"},
  setup = function(p, draw) return {x = draw {p.n}, y = gpu.empty {p.n}} end,
  reference = function(d) return {y = 2 * d.x} end,
}

local f = {}

before_each(function()
  support.needs_gpu()
  if not next(f) then
    for i, made in ipairs {gpu.host_function {file = FILE, name = NAMES, link = "cublas"}} do
      f[NAMES[i]] = made
    end
  end
end)

local function assert_doubles(solve)
  local x, y = gpu.arange(1, 4):to("f32"), gpu.zeros {4}
  solve(x, y, 4)
  equal(y:totable(), {2, 4, 6, 8})
end

it("is in order with the ops round it, whatever it does", function()
  for _, name in ipairs {"on_stream", "waits", "allocates", "on_side_stream", "resets"} do
    assert_doubles(f[name])
  end
  gpu.stream():run(function() assert_doubles(f.on_stream) end)
end)

it("calls a library that it is linked with", function()
  equal(f.dot_by_cublas(gpu.full({8}, 3), 8), 72)
end)

it("launches a kernel that launches a kernel", function()
  assert_doubles(gpu.host_function {file = FILE, name = "through_a_child", defines = {CHILD = 1},
    link = "cublas"})
end)

it("is recorded by a graph if it takes the stream", function()
  local x, y = gpu.ones {4}, gpu.zeros {4}
  f.on_stream(x, y, 4)
  local graph = gpu.graph(function() f.on_stream(x, y, 4) end)
  x:fill(5)
  graph:launch()
  equal(y:totable(), {10, 10, 10, 10})
end)

it("has all of its work timed, and its kernels listed", function()
  local race = gpu.race(
    {plain = f.on_stream, waits = f.waits, allocates = f.allocates, side = f.on_side_stream},
    {problem = problem, kernels = true, max_samples = 20})
  for _, row in pairs(race) do
    assert(row.status == "ok" and row.min >= WORK, tostring(race))
    assert(#row.kernels == 1 and row.kernels[1].name == "slowly_double", tostring(race))
  end
end)

it("gets no time for work that a thread starts after the return", function()
  local x, y = gpu.ones {1000}, gpu.empty {1000}
  f.on_side_stream(x, y, 1000)
  local race = gpu.race({late = function() f.on_late_thread(x, y, 1000) end},
    {min_samples = 50, max_samples = 50})
  f.join_threads()
  assert(not race.late.median, tostring(race))
  contains(race.late.message, "after the call had returned")
end)

it("is judged from the command line, where a fault of the device costs one entry", function()
  local starter = support.output_of(support.gpulua {"problems", "scan"})
  local folder = support.folder {
    ["starter.cu"] = starter,
    ["wild.cu"] = starter:gsub("// Your code goes here.", "y[1LL << 40] = 0;") .. "",
    ["on_host.cu"] = "void solve(const float *x, float *y, int n) { *y = *x; }",
  }
  local result = support.gpulua({"judge", "scan", "wild.cu", support.root .. "/examples/kernels/scan.cu",
    "starter.cu", "on_host.cu", "--at", "n=2^22", "--kernels", "--json"}, {cwd = folder})
  local wild, right, empty, on_host = table.unpack(assert(json.decode(result.stdout), result.stderr).entries)
  assert(right.ok and wild.kind == "crash" and empty.kind == "unwritten" and on_host.kind == "crash",
    result.stdout)
  contains(on_host.message, "is on the GPU")
  local row = right.rows[1]
  equal({result.code, #row.kernels, row.limit}, {1, 3, "memory"})
  assert(row.of_limit > 0 and row.of_limit < 1 and row.speedup > 0)
end)
