-- Mostly, a `kernel` that sleeps stands for a slow compile.
local Progress = require "gpu.sweep.progress"
local fake = require "fake_timing"
local native = require "gpu.native"
local quick = require "quick"
local support = require "support"
local system = require "gpu.system"

local function nothing() end

local SLOW_TO_COMPILE = "__global__ void k(float *x) {" .. ("*x = tanf(*x);"):rep(20000) .. "}"

describe("a budget of seconds", function()
  it("kills the compiles that outlast it, and journals nothing for them", function()
    local marks, start = support.folder(), native.clock()
    local spec = {
      params = {i = quick.range(9)}, run = nothing, budget = {seconds = 1}, journal = support.file("j.jsonl"),
      kernel = function(p)
        assert(system.write_file(marks .. "/" .. system.pid(), ""))
        system.sleep(p.i > 1 and 60 or 0)
      end,
    }
    local results = quick.sweep(spec)
    assert(native.clock() - start < 20 and quick.column(results, "status") == "ok")
    assert(#require("gpu.sweep.journal").read(spec.journal)[1].rows == 1)
    for _, pid in ipairs(system.list(marks)) do
      assert(not system.kind("/proc/" .. pid))
    end
  end)

  it("kills a compile inside `run` too, and still holds the final", function()
    support.needs_compiler()
    local start = native.clock()
    local results = quick.sweep {
      params = {i = {1, 2}}, budget = {seconds = 2}, baseline = nothing,
      run = function(_, p)
        if p.i == 2 then
          gpu.kernel {source = SLOW_TO_COMPILE}
        end
      end,
    }
    assert(native.clock() - start < 20 and quick.column(results, "status") == "ok" and results.rows[1].final)
  end)

  it("is overrun for the baseline and one point alone, and says so", function()
    local run = support.gpulua {"--device=cpu", "-e", [[
      local results = gpu.sweep {problems = {n = {8}}, params = {i = {1, 2, 3, 4, 5, 6}}, jobs = 2,
        kernel = function(p) require("gpu.system").sleep(p.i == 1 and 0.5 or 60) end,
        budget = {seconds = 0.1},
        run = function() end, baseline = function() end, mode = "hot", timing = {max_samples = 3}}
      print(#results.rows, #results.baselines)]]}
    support.assert_equal(support.output_of(run), "1\t1\n")
    support.assert_contains((run.stderr:gsub("by [%d.]+ s", "by N s")),
      "the budget of 0.1 s was overrun by N s at n=8, because the baseline and one point are always measured")
  end)
end)

describe("progress in a log", function()
  it("is written while a sweep waits for compiles", function()
    local run = support.gpulua {"--device=cpu", "-e", [[
      local native = require "gpu.native"
      local clock, start = native.clock, native.clock()
      function native.clock() return start + 10 * (clock() - start) end
      gpu.sweep {params = {i = {1, 2}}, kernel = function() require("gpu.system").sleep(60) end, jobs = 2,
        run = function() end, compile_timeout = 25}]]}
    assert(run.stderr:find("^gpulua: sweep: 0 of 2 points after 1%d s %(2 compiles running%)\n"), run.stderr)
  end)

  describe("by a simulated clock", function()
    fake.install()

    it("comes every ten seconds as a plain line, and not before", function()
      local written = {}
      do
        local log = {write = function(_, text) written[#written + 1] = text end}
        local progress <close> = Progress.new("sgemm", 9, log, true)
        for done = 1, 7 do
          fake.spend(4)
          progress:show(done, "n=8")
        end
      end
      support.assert_equal(written,
        {"gpulua: sgemm: 3 of 9 points after 12 s\n", "gpulua: sgemm: 6 of 9 points after 24 s\n"})
    end)
  end)
end)
