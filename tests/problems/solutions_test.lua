-- On a GPU, each problem of the catalogue passes a right CUDA solution and refuses two planted faults.
local solutions = require "problems.solutions"
local support = require "support"

--- The kinds that are no verdict on a result.
local MISHAPS = {error = true, compile = true, unsupported = true, crash = true, timeout = true}

support.needs_gpu()

for name, problem in pairs(gpu.problems) do
  local solution = solutions[name]

  it(name .. " passes a right kernel", function()
    local ok, report = gpu.conformance(problem, solution.make("none"))
    assert(ok, tostring(report))
  end)

  it(name .. " refuses two faults, and times its baseline", function()
    local entrants = {}
    for _, fault in ipairs(solution.faults) do
      entrants[fault] = solution.make(fault)
    end
    local race = gpu.race(entrants, {problem = problem, at = solution.at, isolate = false, max_time = 0.01})
    for fault in pairs(entrants) do
      assert(race[fault].kind and not MISHAPS[race[fault].kind] and not race[fault].median, tostring(race))
    end
    assert(race[problem.baseline_name].status == "ok", tostring(race))
  end)
end
