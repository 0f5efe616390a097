-- gpulua: alone
-- What a timing says when the host, the clock or a graph stands between it and the truth.
local fake = require "fake_timing"
local native = require "gpu.native"
local stats = require "gpu.timing.stats"
local support = require "support"
local timing = require "gpu.timing"

local function said(result)
  return table.concat(result.warnings, "\n")
end

local function holds(interval, value)
  return interval[1] <= value and value <= interval[2]
end

describe("the host's time", function()
  fake.install()

  --- A GPU whose gate holds for 50 ms, and a function that takes `host` seconds to queue its work.
  local function bench_with_host(host, blocked)
    fake.alter_samples(function(span, seconds)
      local timed_out = span.gate and (blocked or host > 0.05)
      return span.gate and seconds or seconds + host, false, 1980, host, timed_out
    end)
    return gpu.bench(fake.work(6e-6), {max_samples = 20})
  end

  it("is left out, with a warning only if it is long", function()
    local slow = bench_with_host(10e-3)
    assert(fake.near(slow.median, 6e-6) and fake.near(slow.host_time, 10e-3))
    assert(said(slow) == "a call spends 10.0 ms on the host, which its time leaves out", said(slow))
    local usual = bench_with_host(30e-6)
    assert(fake.near(usual.host_time, 30e-6) and said(usual) == "")
  end)

  it("is named when it outlasts the gate", function()
    local r = bench_with_host(0.08)
    assert(r.gate_timed_out and not r.synchronised and #r.warnings == 1)
    support.assert_contains(said(r), "spends 80.0 ms on the host, too long")
  end)

  it("is not blamed for a full launch queue, and nor is a sync", function()
    local r = bench_with_host(0.012, true)
    assert(r.gate_timed_out and not r.synchronised and #r.warnings == 1)
    support.assert_contains(said(r), "more launches than the driver's queue holds")
  end)
end)

describe("a clock that ticks coarsely", function()
  fake.install()

  --- With `phase`, every span starts at that point of a tick.
  local function tick_every(tick, phase)
    fake.alter_samples(function(_, seconds)
      return math.floor(seconds / tick + (phase or math.random())) * tick, false, 1980
    end)
  end

  local function pair(a, b, mode)
    local timings, times = timing.measure({{run = fake.work(a)}, {run = fake.work(b)}},
      {mode = mode, max_samples = 100}, 2)
    return timings[1], stats.speedup(times[1], times[2])
  end

  it("widens the intervals until they hold the truth, and warns", function()
    for _, clock in ipairs {{1.024e-6}, {1.024e-6, 0.5}, {1e-6}, {2.048e-6}} do
      tick_every(table.unpack(clock))
      local first, _, interval = pair(3.7e-6, 1.15 * 3.7e-6, "cold")
      assert(fake.near(first.tick, clock[1]) and holds(first.median_interval, 3.7e-6))
      assert(holds(interval, 1.15) and #first.warnings == 1)
      support.assert_contains(said(first), "the clock ticks every")
    end
  end)

  it("keeps two runs that differ by 2.5% from looking 20% apart", function()
    tick_every(1.024e-6)
    local old, new = gpu.bench(fake.work(5.56e-6)), gpu.bench(fake.work(5.70e-6))
    assert(fake.near(new.median / old.median, 1.2) and new.median_interval[1] < old.median_interval[2])
    assert(old.times.resolution == nil)
  end)

  it("hardly matters to a batch or a long call", function()
    tick_every(1.024e-6)
    for mode, seconds in pairs {graph = 3.7e-6, cold = 1e-3} do
      local first, speedup, interval = pair(seconds, 1.15 * seconds, mode)
      assert(fake.near(speedup, 1.15, 0.005) and stats.uncertainty(interval) < 0.01 and said(first) == "")
    end
  end)

  it("is not seen in a fine clock", function()
    tick_every(32e-9)
    for i = 1, 200 do
      assert(not gpu.bench(fake.work(4e-6 + i * 16e-9, 0.01), {max_samples = 20}).tick)
    end
  end)
end)

describe("a race of graphs", function()
  fake.install()

  local renew_graph = native.renew_graph
  after_each(function() native.renew_graph = renew_graph end)

  it("seldom tells equals apart, though each instance has a bias, and still sees 5%", function()
    function native.renew_graph(graph)
      graph.bias = 4e-6 * math.random()
    end
    function native.graph(fn)
      local graph = {launch = function(self)
        fn()
        fake.spend(8e-6 + self.bias)
      end}
      native.renew_graph(graph)
      return graph, 1
    end
    fake.alter_samples(function(_, seconds) return seconds + 4e-6 + 1e-6 * math.random(), false end)
    local function work(seconds)
      return {run = function() fake.spend(seconds) end}
    end
    local false_alarms = 0
    for _ = 1, 100 do
      local timings, times = timing.measure({work(1.2e-6), work(1.2e-6), work(1.26e-6)}, {mode = "graph"}, 1)
      assert(timings[1].repeats == timings[2].repeats and select(2, stats.speedup(times[3], times[1]))[2] < 1)
      false_alarms = false_alarms + (holds(select(2, stats.speedup(times[2], times[1])), 1) and 0 or 1)
    end
    assert(false_alarms <= 2, false_alarms)
  end)
end)

describe("on a GPU", function()
  local function after_spinning(seconds, t)
    return function()
      local start = gpu.clock()
      repeat until gpu.clock() - start > seconds
      t:fill(1)
    end
  end

  it("the host's time is told from the device's", function()
    support.needs_gpu()
    local t, opts = gpu.empty {4096}, {max_samples = 3}
    local slow, slower = gpu.bench(after_spinning(0.01, t), opts), gpu.bench(after_spinning(0.07, t), opts)
    assert(slow.median < 1e-4 and slow.host_time >= 0.01, tostring(slow))
    support.assert_contains(said(slow), "on the host, which its time leaves out")
    assert(not slower.synchronised and slower.host_time >= 0.07, tostring(slower))
    support.assert_contains(said(slower), "on the host, too long")
    for _, mode in ipairs {"cold", "hot", "graph"} do
      local usual = gpu.bench(after_spinning(0, t), {mode = mode, max_time = 0.02})
      assert(usual.host_time < 5e-4 and not said(usual):find("host"), tostring(usual))
    end
  end)

  it("5000 launches are not taken for a sync", function()
    support.needs_gpu()
    local t = gpu.empty {4096}
    local r = gpu.bench(function() t:fill(1) end, {mode = "hot", repeats = 5000, max_samples = 3})
    assert(not r.synchronised and not said(r):find("synchronises"), tostring(r))
  end)

  it("a graph still does its work when it has been renewed", function()
    support.needs_gpu()
    local a, sum = gpu.ones {128, 128}, gpu.zeros {128, 128}
    local function add_product()
      sum:copy(sum + gpu.gemm(a, a, {impl = "cublas"}))
    end
    add_product()
    for _, fn in ipairs {add_product, function() sum:copy(sum + 128) end} do
      local graph <close>, nodes = gpu.graph(fn, {count = true})
      sum:fill(0)
      for _ = 1, 3 do
        graph:launch()
        native.renew_graph(graph)
      end
      assert(nodes >= 2)
      gpu.assert_close(sum, 3 * 128)
    end
  end)
end)
