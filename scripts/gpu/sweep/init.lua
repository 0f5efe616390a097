--- gpu.sweep: walks the problems and their points, has a runner measure them, and ranks the rows.
local Progress = require "gpu.sweep.progress"
local Results = require "gpu.sweep.results"
local Runner = require "gpu.sweep.runner"
local options = require "gpu.options"
local points = require "gpu.report.points"
local ranking = require "gpu.sweep.ranking"
local report = require "gpu.report"
local spec_module = require "gpu.sweep.spec"
local system = require "gpu.system"
local timing = require "gpu.timing"

--- Times the finalists and the baseline again, in turns, and replaces their timings.
local function hold_final(runner, tasks, finalists, baseline)
  local rows, entries = table.move(finalists, 1, #finalists, baseline and 2 or 1, {baseline}), {}
  if #rows < 2 then
    return
  end
  for i, row in ipairs(rows) do
    entries[i] = tasks[row]
  end
  local final, message = runner:retime(entries)
  local samples = {}
  for i, row in ipairs(rows) do
    if final then
      timing.record(row, final.timings[i])
      samples[row] = final.times[i]
    else
      table.insert(row.warnings, "timed only once, because the final failed: " .. message)
    end
  end
  if final then
    ranking.judge_final(finalists, samples, baseline)
  end
end

--- Measures and ranks one problem's points, and returns their rows, with the baseline's last.
local function sweep_problem(spec, runner, problem, params, announce)
  local rows, tasks = {}, {}
  local function measure(task)
    local row = runner:measure(task)
    row.name, row.point, row.baseline = spec.name, task.baseline and problem or task.point, task.baseline
    tasks[row] = task
    return row
  end
  for index = 1, params.size do
    local point = options.merge(problem, params:at(index))
    if not spec.where or spec.where(point) then
      announce(index, point)
      rows[#rows + 1] = measure({problem = problem, point = point})
    end
  end
  local finalists, rest = ranking.shortlist(rows)
  local baseline
  if spec.baseline and #rows > 0 then
    baseline = measure({problem = problem, point = (finalists[1] or rows[1]).point, baseline = true})
  end
  local yardstick = baseline and baseline.status == "ok" and baseline or nil
  if yardstick then
    ranking.compare(rows, yardstick)
  end
  hold_final(runner, tasks, finalists, yardstick)
  ranking.number(finalists, rest)
  rows[#rows + 1] = baseline
  return rows
end

--- Checks and times `run` at every point of the axes, and ranks the points of each problem.
--- A point that fails gets a row with its status and message, and the sweep goes on.
---@param given gpu.SweepSpec
---@return gpu.SweepResults
local function sweep(given)
  local spec, problems, params = spec_module.check(given)
  local runner, rows = Runner.new(spec), {}
  local total = 1.0 * problems.size * params.size
  local progress <close> = Progress.new(spec.name, total, system.is_terminal(io.stderr) and io.stderr or nil)
  for number = 1, problems.size do
    local measured = sweep_problem(spec, runner, problems:at(number), params, function(index, point)
      progress:show((number - 1.0) * params.size + index - 1, points.text(point))
    end)
    table.move(measured, 1, #measured, #rows + 1, rows)
  end
  return Results.new(report.document {
    kind = "sweep",
    name = spec.name,
    mode = spec.mode,
    clock = spec.clock,
    baseline_name = spec.baseline_name,
    problems = problems.axes,
    params = params.axes,
    rows = rows,
  })
end

return sweep
