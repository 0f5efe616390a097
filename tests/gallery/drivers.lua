--- Makes the tests of one of the gallery's problems: right kernels pass the judge, and each fault gets its
--- kind, and no time, from every driver.
local behind_solves = require "gallery.solve"
local support = require "support"

local MAX_TIME = 0.01

--- These may end the GPU's context, or show only against guard pages, so they need a worker.
local ISOLATED = {["stray read"] = true, ["stray write"] = true, crash = true}

--- What is amiss with a fault's report, verdict or row, if anything.
local function complaint(fault, result)
  if not result then
    return fault.name .. ": there is no row"
  elseif result.kind ~= fault.kind or result.median or result.ok or result.status == "ok" then
    return ("%s: expected '%s' and no time, got '%s' and %s: %s")
      :format(fault.name, fault.kind, result.kind, result.median or "no time", result.message)
  end
end

--- Likewise, with the row of a right kernel.
local function false_alarm(row)
  if not row then
    return "the right kernel has no row"
  elseif row.status ~= "ok" or not row.median then
    return ("the right kernel is '%s', of kind '%s': %s"):format(row.status, row.kind, row.message)
  end
end

--- Fails with all of the complaints that are not nil, and then the whole of what the driver returned.
local function assert_no_complaints(whole, ...)
  local lines = {}
  for i = 1, select("#", ...) do
    lines[#lines + 1] = select(i, ...)
  end
  if #lines > 0 then
    error(("%s\n%s"):format(table.concat(lines, "\n"), whole), 2)
  end
end

--- The first right kernel that takes the dtype of this variant.
local function right_for(gallery, problem)
  for _, entry in ipairs(gallery.right) do
    if (entry.problem or gallery.problem).dtype == problem.dtype then
      return entry
    end
  end
  error("no right kernel takes " .. problem.dtype)
end

local function test_conformance(problem, fault)
  local ok, report = gpu.conformance(problem, fault.make(), {isolate = ISOLATED[fault.kind] or false})
  local misnamed = fault.operand and report.operand ~= fault.operand
  assert_no_complaints(report, ok and "the fault was missed" or complaint(fault, report),
    misnamed and ("expected operand '%s', got '%s'"):format(fault.operand, report.operand) or nil)
end

local function test_judge(problem, fault)
  local verdict = gpu.judge(problem, fault.make())
  assert_no_complaints(verdict, complaint(fault, verdict))
end

--- Host functions keep their variables for the life of the process, so a fault that counts on its own gets
--- a worker, or a library to itself.
local function test_solves(gallery)
  local candidate_of, complaints = behind_solves(gallery.faults), {}
  for _, fault in ipairs(gallery.faults) do
    local problem = fault.problem or gallery.problem
    local result = fault.timed_only and gpu.judge(problem, behind_solves {fault} (fault))
      or select(2, gpu.conformance(problem, candidate_of(fault),
        {isolate = ISOLATED[fault.kind] or fault.kind == "stale"}))
    complaints[#complaints + 1] = complaint(fault, result)
  end
  assert_no_complaints("", table.unpack(complaints))
end

local function test_race(problem, fault, right)
  local race = gpu.race({right = right.make(), faulty = fault.make()},
    {problem = problem, isolate = ISOLATED[fault.kind] or false, max_time = MAX_TIME})
  assert_no_complaints(race, complaint(fault, race.faulty), false_alarm(race.right))
end

--- The right kernel comes last, where any damage that the faults have done would land on it.
local function test_sweep(problem, faults, right)
  local names, makers = {}, {right = right.make}
  for i, fault in ipairs(faults) do
    names[i], makers[fault.name] = fault.name, fault.make
  end
  names[#names + 1] = "right"
  local results = gpu.sweep {
    problem = problem,
    params = {name = names},
    kernel = function(p) return makers[p.name]() end,
    run = function(d, p, candidate) candidate(d, p) end,
    timing = {max_time = MAX_TIME},
  }
  local rows, complaints = {}, {}
  for _, row in ipairs(results.rows) do
    rows[row.point.name or "baseline"] = row
  end
  for _, fault in ipairs(faults) do
    complaints[#complaints + 1] = complaint(fault, rows[fault.name])
  end
  assert_no_complaints(results, false_alarm(rows.right), table.unpack(complaints))
end

--- The faults that show at the timed size, in lists that share a variant of the problem.
local function by_variant(gallery)
  local groups, group_of = {}, {}
  for _, fault in ipairs(gallery.faults) do
    local problem = fault.problem or gallery.problem
    if not fault.awkward then
      if not group_of[problem] then
        group_of[problem] = {problem = problem}
        groups[#groups + 1] = group_of[problem]
      end
      table.insert(group_of[problem], fault)
    end
  end
  return groups
end

return function(name)
  local gallery = require("gallery." .. name)
  support.needs_gpu()

  for _, entry in ipairs(gallery.right) do
    it("the judge passes " .. entry.name, function()
      local verdict = gpu.judge(entry.problem or gallery.problem, entry.make())
      assert(verdict.ok, ("'%s': %s\n%s"):format(verdict.kind, verdict.message, verdict))
    end)
  end

  for _, fault in ipairs(gallery.faults) do
    local problem = fault.problem or gallery.problem
    if fault.timed_only then
      it("the judge catches " .. fault.name, function() test_judge(problem, fault) end)
    else
      it("conformance catches " .. fault.name, function() test_conformance(problem, fault) end)
    end
    if not fault.awkward then
      it("a race catches " .. fault.name, function()
        test_race(problem, fault, right_for(gallery, problem))
      end)
    end
  end

  it("the faults get the same verdicts behind a solve", function() test_solves(gallery) end)

  for _, faults in ipairs(by_variant(gallery)) do
    local others = #faults > 1 and (" and %d more"):format(#faults - 1) or ""
    it("a sweep catches " .. faults[1].name .. others, function()
      test_sweep(faults.problem, faults, right_for(gallery, faults.problem))
    end)
  end
end
