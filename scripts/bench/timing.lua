-- Whether timings tell the truth where that is hardest: a slow host, a full launch queue, equal graphs, and
-- kernels that try to keep their data in L2.
local format = require "gpu.format"
local native = require "gpu.native"
local stats = require "gpu.timing.stats"
local timing = require "gpu.timing"

local args = gpu.args {races = 50, only = ""}

local MOST_TOLD_APART = 0.06 -- of the races; 1 in 100 is meant, and this allows for chance
local MOST_KEPT = 1.03 -- a plain read's cold time over that of a read that asks L2 to keep its lines

local failures = {}

local function expect(condition, failure)
  failures[#failures + 1] = not condition and failure or nil
end

local x, y = gpu.ones {4096}, gpu.empty {4096}
local function small()
  y:copy(x)
end

local function show_host()
  for _, seconds in ipairs {0, 0.01, 0.07} do
    local r = gpu.bench(function()
      local start = gpu.clock()
      repeat until gpu.clock() - start >= seconds
      y:fill(1)
    end, {max_time = 0.05})
    print(("%g ms on the host: host_time %s, tick %s; %s")
      :format(1e3 * seconds, format.time(r.host_time), r.tick and format.time(r.tick) or "fine", r))
    expect((tostring(r):find("on the host") ~= nil) == (seconds > 0), "the warning about the host's time")
  end
  local r = gpu.bench(small, {mode = "hot", repeats = 5000, max_samples = 3})
  print("5000 launches: " .. tostring(r))
  expect(not r.synchronised, "5000 launches count as a sync")
end

local function apart(times)
  local _, interval = stats.speedup(times[2], times[1])
  return (interval[1] > 1 or interval[2] < 1) and 1 or 0
end

--- Races a function against itself. Gives a line of the table, and the part of the races that had a winner.
local function equal_graphs(label, fn, races)
  local told, told_by_ranks, gaps, medians, samples = 0, 0, {}, {}, {}
  for i = 1, races do
    local timings, times = timing.measure({{run = fn}, {run = fn}}, {mode = "graph", max_time = 0.03}, 1)
    local a, b = timings[1] --[[@as gpu.Timing]], timings[2] --[[@as gpu.Timing]]
    told = told + apart(times)
    times[1].resolution, times[2].resolution = nil, nil
    told_by_ranks = told_by_ranks + apart(times)
    gaps[i], medians[i], samples[i] = 1e9 * math.abs(a.median - b.median), a.median, a.samples
    collectgarbage()
  end
  local gap = stats.summary(gaps)
  return {label, races, told, told_by_ranks, ("%.1f"):format(gap.median), ("%.1f"):format(gap.max),
    ("%.0f"):format(1e9 * stats.median(medians)), stats.median(samples)}, told / races
end

local function show_graphs()
  local lines, renew = {}, native.renew_graph
  local kernels = {{"fill", function() y:fill(1) end}, {"x + x", function() return x + x end}}
  for _, kernel in ipairs(kernels) do
    local line, told = equal_graphs(kernel[1], kernel[2], args.races)
    expect(told <= MOST_TOLD_APART, "equal graphs are told apart: " .. kernel[1])
    lines[#lines + 1] = line
    rawset(native, "renew_graph", function() end)
    lines[#lines + 1] = equal_graphs(kernel[1] .. ", never renewed", kernel[2], args.races // 2 + 1)
    rawset(native, "renew_graph", renew)
  end
  print(format.table(format.columns({"equal graphs"}, {"races", "told apart", "by ranks alone",
    "median gap, ns", "widest gap, ns", "a call, ns", "samples"}), lines))
end

local READ = [[
__global__ void read_all(const float *x, long long n, float *out) {
    unsigned long long policy;
    asm("createpolicy.fractional.L2::" PRIORITY ".b64 %0, 1.0;" : "=l"(policy));
    float sum = 0;
    for (long long i = 4 * (blockIdx.x * blockDim.x + threadIdx.x); i < n; i += 4 * gridDim.x * blockDim.x) {
        float a, b, c, d;
        asm volatile("ld.global.L2::cache_hint.v4.f32 {%0, %1, %2, %3}, [%4], %5;"
                     : "=f"(a), "=f"(b), "=f"(c), "=f"(d) : "l"(x + i), "l"(policy));
        sum += a + b + c + d;
    }
    if (sum < 0) *out = sum;
}]]

local function reader(priority, data)
  local kernel = gpu.kernel {source = READ, defines = {PRIORITY = ('"%s"'):format(priority)}}
  local launch = {grid = 4 * gpu.info().sm_count, block = 256}
  return function()
    kernel:launch(launch, data, data.shape[1], y)
  end
end

--- Times both reads after each way of emptying L2. The cold mode resets persisting lines, and `gpu.flush_l2`
--- does not. Reading other data with evict_last could push them out in its place.
local function show_persisting()
  local displace = reader("evict_last", gpu.ones {gpu.info().l2_bytes})
  local ways = {
    {"cold", {}},
    {"flush alone", {mode = "hot", reset = function() gpu.flush_l2() end}},
    {"displace, then cold", {reset = displace}},
    {"hot", {mode = "hot"}},
  }
  local lines, data = {}, gpu.ones {2 << 20}
  for i, way in ipairs(ways) do
    gpu.bench(small, {max_samples = 3}) -- a cold sample, to drop the lines that the way before has kept
    local plain = gpu.bench(reader("evict_normal", data), way[2]).median
    local keeping = gpu.bench(reader("evict_last", data), way[2]).median
    lines[i] = {way[1], format.time(plain), format.time(keeping)}
    expect(i > 1 or plain / keeping < MOST_KEPT, "evict_last keeps lines through a cold sample's flush")
  end
  print(format.table(format.columns({"8 MiB read"}, {"plain", "evict_last"}), lines))
end

--- What the reset of persisting lines adds to a sample, as the difference between these two.
local function show_costs()
  local function cost(label, before, flush)
    local start = gpu.clock()
    for _ = 1, 200 do
      before()
      native.sample(small, {flush = flush, gate = true})
    end
    print(("a sample with %s takes %s"):format(label, format.time((gpu.clock() - start) / 200)))
  end
  cost("a flush", gpu.flush_l2, false)
  cost("a reset and a flush", function() end, true)
end

assert(gpu.info().compute, "this benchmark needs a GPU")
local parts = {{"host", show_host}, {"graphs", show_graphs}, {"costs", show_costs}}
parts[#parts + 1] = gpu.info().compute >= 80 and {"persisting", show_persisting} or nil
for _, part in ipairs(parts) do
  if args.only == "" or args.only == part[1] then
    part[2]()
  end
end
assert(#failures == 0, table.concat(failures, "; "))
