local fake = require "fake_timing"
local faults = require "gpu.timing.faults"
local support = require "support"
local timing = require "gpu.timing"

--- A function to time whose hooks write their names in `log`. Timed calls are in capitals.
local function logged(log, extra)
  local function note(name)
    return function(calls)
      log[#log + 1] = name .. (calls or "")
      return true
    end
  end
  local timed = {before_sample = note "load", before_call = note "ready", reset = note "reset"}
  timed.after_sample, timed.rewind, timed.warmed = note "check", extra.rewind and note "rewind", extra.warmed
  function timed.run()
    log[#log + 1] = fake.timing and "RUN" or "run"
    fake.spend(1e-5)
  end
  return timed
end

local function sequence(opts, extra)
  local log = {}
  opts.max_samples = 1
  timing.measure({logged(log, extra)}, opts)
  return table.concat(log, " ")
end

--- A function that `after_sample` puts out at the given span, and that must not be called after that.
local function failing_at(span)
  local spans = 0
  return {
    run = function()
      assert(spans < span, "called after it was out")
      fake.spend(1e-4)
    end,
    after_sample = function()
      spans = spans + 1
      return spans < span
    end,
  }
end

describe("timing.measure", function()
  fake.install()

  it("calls the hooks round every span, and checks no warm-up call", function()
    local span = "load1 ready reset RUN check1"
    support.assert_equal(sequence({mode = "cold"}, {}), ("load1 ready reset run %s %s"):format(span, span))
    support.assert_equal(sequence({mode = "cold"}, {warmed = true, rewind = true}), span)
  end)

  it("warms the cache and rewinds before a hot span", function()
    support.assert_equal(sequence({mode = "hot", repeats = 2}, {warmed = true, rewind = true}),
      "load1 ready reset run rewind reset RUN check1 load2 ready reset run rewind reset RUN RUN check2")
  end)

  it("checks a span that is tried again", function()
    local checks = 0
    timing.measure({{run = function() fake.synchronised = true end, after_sample = function()
      checks = checks + 1
      return true
    end}}, {mode = "cold", max_samples = 3})
    assert(checks == #fake.spans and checks > 4)
  end)

  it("goes on without a function that is out, even the baseline", function()
    for _, mode in ipairs {"cold", "hot", "graph"} do
      for span = 1, 5 do
        local list = {failing_at(span), {run = fake.work(1e-4, 0.01)}, {run = fake.work(2e-4, 0.01)}}
        local timings, times = timing.measure(list, {mode = mode, cutoff = 1}, 1)
        assert(timings[1] == false and times[1] == false)
        assert(#times[2] >= 10 and #times[2] == #times[3] and fake.near(timings[3].median, 2e-4, 0.01))
      end
    end
  end)

  it("stops when nobody is left", function()
    support.assert_equal({timing.measure({failing_at(1), failing_at(4)}, {mode = "cold"})},
      {{false, false}, {false, false}})
    assert(#fake.spans == 5)
    support.assert_equal({timing.measure({failing_at(1)}, {mode = "graph"})}, {{false}, {false}})
  end)
end)

describe("a timing that cannot be true", function()
  local H100 = {compute = 90, sm_count = 132, clock_mhz = 1980, l2_bytes = 50 << 20, peak_gbps = 3350,
    peak_tflops = {tensor = 2141}}

  local function fault(mode, seconds, work)
    local result = {median = seconds, median_interval = {seconds, seconds}, repeats = 1}
    result.tflops = work.flops and work.flops / seconds / 1e12
    result.gbps = work.bytes and work.bytes / seconds / 1e9
    return faults.of_rates(result, mode, H100)
  end

  it("has more flops than sparse tensor cores give", function()
    assert(not fault("cold", 1e-3, {flops = 3e12}))
    support.assert_contains(fault("cold", 1e-3, {flops = 5e12}), "work was skipped, or flops is too high")
  end)

  it("has more bytes than memory and the cache give", function()
    assert(not fault("cold", 1e-3, {bytes = 3.4e9}) and not fault("cold", 8e-6, {bytes = 40e6}))
    assert(not fault("hot", 1e-5, {bytes = 100e6}) and fault("cold", 1e-5, {bytes = 100e6}))
    assert(fault("graph", 1e-6, {bytes = 80e6}))
    support.assert_contains(fault("hot", 1e-3, {bytes = 5e9}), "work was skipped, or bytes is too high")
  end)

  it("comes from an empty graph, which gpu.bench refuses and no row copies", function()
    local t = gpu.zeros {4}
    local timings, times = timing.measure({{run = function() end}, {run = function() t:fill(1) end}},
      {mode = "graph", max_samples = 3})
    support.assert_equal(timings[1], {fault = faults.NOTHING_CAPTURED})
    assert(times[1] == false and #times[2] == 3 and not timings[2].fault)
    local row = {}
    timing.record(row, timings[1])
    support.assert_equal(row, {warnings = {}})
    gpu.assert_error(function() gpu.bench(function() end, {mode = "graph"}) end, "nothing was captured")
    assert(select("#", gpu.graph(function() t:fill(1) end)) == 1)
  end)
end)
