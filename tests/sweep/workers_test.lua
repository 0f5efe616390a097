local process = require "gpu.process"
local quick = require "quick"
local support = require "support"
local system = require "gpu.system"

local column = quick.column

--- A function that appends a line to a file from any process, and one that reads the lines.
local function log_file()
  local path = support.file("log", "")
  return function(text)
    local file <close> = assert(io.open(path, "a"))
    file:write(text, "\n")
  end, function()
    local lines = {}
    for line in io.lines(path) do
      lines[#lines + 1] = line
    end
    return lines
  end
end

local function signal_self(name)
  os.execute(("kill -%s %d"):format(name, system.pid()))
  system.sleep(10)
end

describe("a sweep in workers", function()
  it("gives 50 right rows for 50 points with 10 crashes and 2 hangs", function()
    local crashes = {
      function() os.exit(0) end,
      function() signal_self("KILL") end,
      function() signal_self("TERM") end,
      function() error("launch: device fault: an illegal memory access") end,
    }
    local function fate(i)
      return i % 5 == 0 and "crash" or (i == 1 or i == 26) and "timeout" or i % 7 == 0 and "wrong" or "ok"
    end
    local results = quick.sweep {
      params = {i = quick.range(50)},
      timeout = 1,
      setup = function() return {x = gpu.arange(1, 4), y = gpu.empty {4}} end,
      expect = function() return {y = {1, 2, 3, 4}} end,
      run = function(d, p)
        while fate(p.i) == "timeout" do
          system.sleep(1)
        end
        if fate(p.i) == "crash" then
          crashes[p.i % #crashes + 1]()
        elseif fate(p.i) == "ok" then
          d.y:copy(d.x:to("f32"))
        end
      end,
    }
    assert(#results.rows == 50 and results:best().status == "ok")
    for i, row in ipairs(results.rows) do
      assert(row.point.i == i and row.status == fate(i), ("%d: %s: %s"):format(i, row.status, row.message))
    end
    assert(results.rows[26].message == "timed out after 1 s")
    support.assert_contains(results.rows[5].message, "died: Killed")
  end)

  it("says in which step a worker was lost", function()
    local function trap(step)
      return function(p)
        local _ = p.step == step and os.exit(9)
        return {x = 1}
      end
    end
    local results = quick.sweep {problems = {step = {"kernel", "none", "setup"}}, kernel = trap("kernel"),
      setup = trap("setup"), run = function() end}
    assert(column(results, "status") == "crash ok crash")
    assert(results.rows[1].message == "in kernel: the worker process exited with code 9")
    assert(results.rows[3].message == "in setup: the worker process exited with code 9")
  end)

  it("has one time-out for each call of run, and another for kernel", function()
    local results = quick.sweep {
      params = {build = {0.7, 60}},
      timeout = 0.5,
      compile_timeout = 1.5,
      kernel = function(p) return system.sleep(p.build) end,
      run = function() system.sleep(0.1) end,
    }
    assert(column(results, "status") == "ok timeout", tostring(results))
    assert(results.rows[2].message == "in kernel: timed out after 1.5 s")
  end)

  it("calls kernel ahead in other processes, and settles a compile error there", function()
    local log, lines = log_file()
    local results = quick.sweep {
      params = {i = quick.range(4)},
      kernel = function(p)
        log(("%d %d"):format(p.i, system.pid()))
        return p.i ~= 3 and p.i or error("kernel: compile error: x.cu(1): no")
      end,
      run = function(_, p, k) assert(k == p.i) end,
    }
    assert(column(results, "status") == "ok ok compile ok")
    local processes, count, third = {}, 0, 0
    for _, line in ipairs(lines()) do
      local i, pid = line:match("(%d+) (%d+)")
      count, third, processes[pid] = count + (processes[pid] and 0 or 1), third + (i == "3" and 1 or 0), true
    end
    assert(count == 3 and third == 1 and not processes[tostring(system.pid())])
  end)

  it("has a worker for each device", function()
    local log, lines = log_file()
    local function setup()
      log(system.pid())
      return {}
    end
    quick.sweep({devices = {"cpu", "cpu"}, params = {i = {1, 2, 3}}, setup = setup, run = type}):assert_ok()
    assert(#lines() == 2 and lines()[1] ~= lines()[2])
    gpu.assert_error(function() quick.sweep {devices = {"cuda:99"}, params = {i = {1}}, run = print} end,
      "sweep: cannot use the device cuda:99")
  end)

  it("copies what the functions capture, and sends any value on an axis", function()
    local calls, ways = 0, {function(x) return x + x end, math.abs, {factor = 2}}
    local results = quick.sweep {
      params = {way = ways},
      expect = function() return {y = 4} end,
      run = function(d, p)
        calls, d.y = calls + 1, type(p.way) == "table" and 2 * p.way.factor or p.way(2)
      end,
    }
    assert(column(results, "status") == "ok wrong ok" and calls == 0 and results.rows[3].point.way == ways[3])
  end)

  it("refuses a captured tensor by name, unless it runs in this process", function()
    local weights = gpu.ones {2}
    local spec = {params = {i = {1}}, mode = "hot", timing = {max_samples = 1}}
    function spec.run() return weights + 1 end
    gpu.assert_error(function() gpu.sweep(spec) end, "sweep: run captures the tensor 'weights'")
    spec.isolate = false
    gpu.sweep(spec):assert_ok()
  end)

  it("raises if a worker cannot load what the functions need", function()
    package.loaded.nowhere = {}
    local nowhere = package.loaded.nowhere
    gpu.assert_error(function() quick.sweep {params = {i = {1}}, run = function() return nowhere end} end,
      "sweep: a worker could not start")
  end)

  it("keeps the first timings if the final crashes", function()
    local prepared = {}
    local results = quick.sweep {params = {i = {1}}, run = function() end, baseline = function() end,
      prepare = function(_, p) prepared[p.i] = not prepared[p.i] or os.exit(1) end}
    assert(results:best().speedup)
    support.assert_contains(tostring(results), "timed only once, because the final failed")
  end)
end)

local SCRIPT = [[
  local system = require "gpu.system"
  print("the script runs")
  local parent = system.pid()
  local results = gpu.sweep {
    name = "demo",
    problems = {n = {1, 2}},
    params = {i = {1, 2, 3}, way = {"a", "a b"}},
    mode = "hot",
    timing = {max_samples = 3},
    journal = os.getenv("JOURNAL"),
    prepare = function(_, p) print(system.pid() == parent and "here" or "in a worker", p.n, p.i, p.way) end,
    run = function(_, p) return p.i == 3 and system.sleep(tonumber(os.getenv("NAP") or "0")) end,
    expect = function(_, p) return {nothing = function() return true end} end,
    setup = function(p) return {nothing = p.n == 1 or nil} end,
    baseline = function() end,
    baseline_name = "vendor",
  }
  print("the end")]]

describe("a script with a sweep", function()
  local path = support.file("demo.lua", SCRIPT)

  it("runs once", function()
    local run = support.gpulua {"--device=cpu", path}
    assert(run.code == 0 and run.stderr == "", run.stderr)
    assert(select(2, run.stdout:gsub("the script runs", "")) == 1 and not run.stdout:find("here"))
  end)

  it("prints and keeps the finished rows at Ctrl-C", function()
    local journal, output = support.file("demo.jsonl"), ""
    local child <close> = assert(process.spawn({system.executable(), "--device=cpu", path},
      {stdout = "pipe", stderr = "stdout", env = {NAP = "20", JOURNAL = journal}}))
    while not output:find("in a worker\t1\t3") do
      process.poll({child}, 10)
      output = output .. assert(child:read("stdout"), output)
    end
    child:kill("INT")
    assert(child:wait(5) == 130)
    output = output .. child:read("stdout")
    assert(output:find("demo: .*best.*gpulua: interrupted") and not output:find("the end"), output)
    assert(#require("gpu.sweep.journal").read(journal)[1].rows == 5)
  end)

  it("replays one row in its own process, and stops there", function()
    local journal = support.file("demo.jsonl")
    local function replay(point)
      return support.gpulua({"--device=cpu", "--point", point, path}, {env = {JOURNAL = journal}})
    end
    local run = replay("i=2 n=1 way=a b")
    assert(run.code == 0 and run.stdout:find("^the script runs\nhere\t1\t2\ta b\ndemo: "), run.stdout)
    assert(not run.stdout:find("the end") and not system.kind(journal))
    assert(replay("demo: way=a n=2 i=1").code == 1 and replay("n=1 vendor").stdout:find("baseline"))
    support.assert_contains(replay("n=1 way=a").stderr, "--point must give i: one of i=1, i=2, i=3")
    support.assert_contains(replay("n=1 way=a i=1 j=2").stderr, "--point has 'j=2'")
    local stray = replay("other: n=1")
    assert(stray.code == 1 and stray.stdout:find("the end") and stray.stderr:find("ran no sweep that"))
  end)

  it("refuses a tensor on an axis before any point runs", function()
    gpu.assert_error(function() quick.sweep {params = {x = {1, gpu.ones {2}}}, run = type} end,
      "the tensor 'params.x[2]', which cannot be sent to a worker process: make it in setup")
  end)

  it("can be typed at the REPL", function()
    local run = support.gpulua({"--device=cpu", "-i"}, {input = [[
      LIMIT = 2
      r = gpu.sweep {params = {i = {1, 2}}, mode = "hot", run = function(_, p) assert(p.i < LIMIT) end}
      print(r.rows[1].status .. "," .. r.rows[2].status)
    ]]})
    support.assert_contains(run.stdout, "ok,error")
  end)
end)
