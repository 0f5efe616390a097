-- gpulua: alone
-- What a timing makes of foreign code's threads, and of the kernels that ran.
local fake = require "fake_timing"
local format = require "gpu.format"
local native = require "gpu.native"
local support = require "support"

describe("foreign code", function()
  fake.install()

  local function foreign(effect)
    return function()
      fake.foreign.calls = fake.foreign.calls + 1
      fake.spend(1e-5)
      effect(fake.foreign)
    end
  end

  local function leave_a_thread(record)
    record.late_work = record.late_work + 1
  end

  it("gets no time if a thread launches after it has returned", function()
    local race = gpu.race {late = foreign(leave_a_thread), sound = foreign(function() end)}
    assert(race.sound.status == "ok" and fake.near(race.sound.median, 1e-5))
    assert(race.late.status == "error" and not race.late.median, race.late.status)
    support.assert_contains(race.late.message, "after the call had returned")
  end)

  it("is itself blamed for a thread that launches only after the sample", function()
    local system = require "gpu.system"
    local sleep, pending = system.sleep, false
    local function launch_pending()
      fake.foreign.late_work, pending = fake.foreign.late_work + (pending and 1 or 0), false
    end
    system.sleep = launch_pending
    local race = gpu.race {late = foreign(function() pending = true end), sound = foreign(launch_pending)}
    system.sleep = sleep
    assert(race.sound.status == "ok" and race.late.status == "error", tostring(race))
  end)

  it("makes a benchmark raise an error then", function()
    gpu.assert_error(function() gpu.bench(foreign(leave_a_thread)) end, "join the thread")
  end)

  it("does not have its threads blamed on a rival", function()
    local race = gpu.race {plain = function()
      fake.spend(1e-5)
      leave_a_thread(fake.foreign)
    end}
    assert(race.plain.status == "ok")
  end)

  it("gets a warning where its threads cannot be followed", function()
    fake.foreign.deafness = "a profiler listens"
    local race = gpu.race {foreign = foreign(function() end), plain = fake.work(1e-5)}
    support.assert_contains(race.foreign.warnings[1], "would not be noticed (a profiler listens)")
    assert(#race.plain.warnings == 0)
  end)
end)

describe("a list of kernels", function()
  it("adds up those of one name, and shortens long templates", function()
    local long = "cub::Scan<" .. ("Policy, "):rep(10) .. "int>"
    local kernels = {{name = "scan<4>", time = 20e-6}, {name = long, time = 2e-6},
      {name = "scan<4>", time = 21e-6}}
    assert(format.kernels(kernels) == "2 x scan<4> 41.0 us, cub::Scan<...> 2.00 us", format.kernels(kernels))
    assert(format.kernels {} == "none")
  end)

  it("names what ran, in order, with its time", function()
    support.needs_gpu()
    local source = [[
      template <int MICROSECONDS> __global__ void idle() {
        unsigned long long start, now;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
        do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        while (now - start < 1000 * MICROSECONDS);
      }]]
    local short = gpu.kernel {source = source, name = "idle<100>"}
    local long = gpu.kernel {source = source, name = "idle<400>"}
    local race = gpu.race({both = function()
      long:launch {grid = 1, block = 1}
      short:launch {grid = 1, block = 1}
    end}, {kernels = true, max_samples = 10})
    local kernels = race.both.kernels
    assert(#kernels == 2 and kernels[1].name == "idle<400>" and kernels[2].name == "idle<100>")
    assert(kernels[1].time >= 395e-6 and kernels[2].time >= 95e-6 and kernels[2].time < kernels[1].time)
    support.assert_contains(tostring(race), "idle<400>")
    assert(#native.trace_kernels(function() end) == 0)
  end)
end)
