--- gpu.race: has some candidates judged, and times those that are right in turns.
local Examination = require "gpu.judge.examination"
local Problem = require "gpu.problem"
local Remote = require "gpu.judge.remote"
local cases = require "gpu.judge.cases"
local closures = require "gpu.judge.closures"
local guards = require "gpu.judge.guards"
local interrupt = require "gpu.interrupt"
local native = require "gpu.native"
local options = require "gpu.options"
local points = require "gpu.report.points"
local report = require "gpu.report"
local stats = require "gpu.timing.stats"
local status = require "gpu.status"
local tables = require "gpu.tables"
local timing = require "gpu.timing"
local verdict = require "gpu.judge.verdict"

---@class gpu.RaceOptions: gpu.TimingOptions
---@field name? string names the rows in saved files
---@field baseline? string the entrant that speedups are relative to; else the problem's, or the slowest
---@field problem? gpu.Problem what the entrants compute; they and `reset` then get `d` and `p`
---@field at? table with `problem`: the sizes; its first timed ones unless given
---@field seed? integer with `problem`: of the data; 1 unless given
---@field isolate? boolean with `problem`: false spares the entrants their first calls in a worker
---@field timeout? number seconds for one call there; 30 unless given
---@field out? gpu.Tensor|table<string, gpu.Tensor> what the entrants write; else what they return is checked
---@field expect? any anything that `gpu.check` takes, or a predicate; a table of those if `out` is a table

local PROBLEM_RULES = {
  at = {type = "table"},
  seed = {type = "integer"},
  isolate = {type = "boolean"},
  timeout = {type = "number", above = 0},
}

local RULES = tables.merge(timing.RULES, PROBLEM_RULES, {
  name = {type = "string"},
  baseline = {type = "string"},
  problem = {type = "gpu.Problem"},
  out = {type = "tensor|table"},
  expect = {},
})

--- A row for each entrant, under its name.
---@class gpu.Race
---@field [string] gpu.Row
local Race = {}

-- Kept beside each race, so that `pairs(race)` gives the entrants and nothing else.
---@type table<gpu.Race, gpu.Document>
local documents = setmetatable({}, {__mode = "k"})

local RACE_METATABLE = {
  __name = "gpu.Race",
  __index = Race,
  __document = function(self)
    return documents[self]
  end,
  __tostring = function(self)
    return report.text(documents[self])
  end,
}

--- Writes the results to a file, in the format that its extension names.
---
---     local race = gpu.race({ones = function() return gpu.ones {1024} end}, {expect = 1})
---     race:assert_ok()
---     race:save "ones.html"
---@param path string
function Race:save(path)
  options.self("race:save", self, "gpu.Race")
  report.save("race:save", documents[self], path)
end

--- Raises an error if an entrant was wrong, or if none could run.
function Race:assert_ok()
  options.self("race:assert_ok", self, "gpu.Race")
  report.assert_ok("race", documents[self])
end

local function check_answers(opts)
  for _, name in ipairs(opts.problem and {"out", "expect"} or tables.sorted_keys(PROBLEM_RULES)) do
    if opts[name] ~= nil then
      local relation = opts.problem and "does not go with" or "needs"
      options.fail("race: option '%s' %s option 'problem'", name, relation)
    end
  end
  if type(opts.out) == "table" and opts.expect ~= nil then
    options.argument("race", "option 'expect', when 'out' is a table,", opts.expect, {type = "table"})
    for _, name in ipairs(tables.sorted_keys(opts.expect)) do
      options.argument("race", ("out.%s"):format(name), opts.out[name], {type = "tensor"})
    end
  end
end

--- The functions by name, with the problem's baseline among them unless another is named.
local function check_functions(entrants, opts)
  options.argument("race", "the entrants", entrants, {type = "table"})
  local functions, problem = tables.merge(entrants), opts.problem
  if next(functions) == nil then
    options.fail("race: there are no entrants")
  elseif problem and problem.baseline and not functions[opts.baseline] then
    local name = problem.baseline_name or "baseline"
    functions[name], opts.baseline = functions[name] or problem.baseline, opts.baseline or name
  end
  local names = tables.sorted_keys(functions)
  for _, name in ipairs(names) do
    options.argument("race", "an entrant's name", name, {type = "string"})
    options.argument("race", ("entrant '%s'"):format(name), functions[name], {type = "function"})
    if Race[name] then
      options.fail("race: an entrant cannot be named '%s', which is a method of the result", name)
    end
  end
  if opts.baseline and not functions[opts.baseline] then
    local hint = options.suggest(opts.baseline, names)
    options.fail("race: baseline '%s' is not an entrant%s", opts.baseline, hint)
  end
  return functions
end

--- The sizes of a race over a problem, and its whole `p`.
local function check_sizes(opts)
  local problem = opts.problem
  local usual = Problem.timed(problem)[1] or {}
  local at = tables.merge(usual, opts.at or {})
  for _, name in ipairs(tables.sorted_keys(opts.at or {})) do
    if next(problem.sizes) and not (problem.sizes[name] or problem.vary[name] or usual[name] ~= nil) then
      options.fail("race: at: the problem has no size %s%s", options.describe(name),
        options.suggest(name, tables.sorted_keys(problem.sizes)))
    end
  end
  for _, name in ipairs(tables.sorted_keys(problem.sizes)) do
    local size = at[name] or Problem.defaults(problem)[name]
    at[name] = options.argument("race", "at." .. name, size, {type = "integer", min = 0})
  end
  return at, tables.merge(Problem.defaults(problem), at)
end

---@class gpu.race.Entry One function of a race.
---@field name string
---@field verdict gpu.Verdict
---@field examination? gpu.Examination nil if nothing is checked
---@field timed? gpu.Timed

--- With no answer there is only one call, to find those that refuse the job.
local function enter_unchecked(functions, opts)
  local entries = {}
  for i, name in ipairs(tables.sorted_keys(functions)) do
    if opts.reset then
      opts.reset()
    end
    local ran, problem = pcall(functions[name])
    if not ran and status.of_error(problem) ~= "unsupported" then
      error(problem, 0)
    end
    entries[i] = {name = name, verdict = ran and {} or verdict.of_error(problem)}
    entries[i].timed = {run = functions[name]}
  end
  return entries
end

local function right_ones(entries)
  local right = {}
  for _, entry in ipairs(entries) do
    right[#right + 1] = not entry.verdict.kind and entry or nil
  end
  return right
end

local function enter_closures(functions, opts, hold)
  local stage, entries, examinations = nil, {}, {}
  local candidates, faults = closures.discover(functions, opts, function(found)
    stage = hold(found)
  end)
  for i, name in ipairs(tables.sorted_keys(functions)) do
    local examination = not faults[name] and Examination.new(stage, candidates[name]) or nil
    entries[i] = {name = name, examination = examination, verdict = faults[name] or examination:check()}
    examinations[#examinations + 1] = not entries[i].verdict.kind and examination or nil
  end
  closures.judge_leftovers(examinations)
  for _, entry in ipairs(entries) do
    entry.verdict = entry.examination and entry.examination.verdict or entry.verdict
  end
  return entries
end

local NOT_ISOLATED = "reads outside a tensor that change no result, since guard pages need a worker"

--- The verdicts of a worker, where a crash costs one row. None if the functions cannot travel there.
local function screen(functions, opts, p)
  local values = {caller = "race", problem = opts.problem, functions = functions, reset = opts.reset,
    seed = opts.seed or 1, timeout = opts.timeout or 30}
  local travels, made = pcall(Remote.new, values, true)
  local remote <close> = travels and made or nil
  local verdicts = {}
  for _, name in ipairs(remote and tables.sorted_keys(functions) or {}) do
    local request = {name = name, p = p, harsh = true}
    local reply = remote:try(request)
    local passed = not (reply.kind or reply.skipped)
    verdicts[name] = passed and guards.prove(remote:guarded(request), reply.names) or reply
  end
  return verdicts
end

local function stage_for(opts, p)
  local stage = cases.stage {caller = "race", problem = opts.problem, p = tables.merge(p), harsh = true,
    seed = points.text(p) .. (opts.seed or 1)}
  if not stage or stage.independent then
    options.fail("race: %s: %s", opts.problem.name, stage and cases.INDEPENDENT or cases.NOT_FINITE)
  end
  return stage
end

local function examine(stage, fn, opts, p)
  local examination = Examination.new(stage, cases.candidate(fn, opts.reset, p))
  local ran, problem = pcall(function()
    return examination:check().kind or examination:check_deferred()
  end)
  if not ran and (interrupt.requested() or status.of_error(problem) == "crash") then
    error(problem, 0)
  end
  return examination, ran and examination.verdict or verdict.of_error(problem)
end

--- A stray write may have reached the answers, so then the others start again on a new stage.
local function enter_problem(functions, opts, p)
  local screened = opts.isolate ~= false and screen(functions, opts, p) or {}
  local entries, stage = {}, nil
  for i, name in ipairs(tables.sorted_keys(functions)) do
    entries[i] = {name = name, verdict = screened[name] and screened[name].kind and screened[name] or {}}
  end
  while #right_ones(entries) > 0 and not (stage and stage:is_sound()) do
    stage = stage_for(opts, p)
    for _, entry in ipairs(right_ones(entries)) do
      if stage:is_sound() then
        entry.examination, entry.verdict = examine(stage, functions[entry.name], opts, p)
      end
    end
  end
  for _, entry in ipairs(native.device() ~= "cpu" and right_ones(entries) or {}) do
    table.insert(entry.verdict.unchecked, not screened[entry.name] and NOT_ISOLATED or nil)
  end
  return entries
end

--- Times the entries that are right in turns. Returns their timings and samples, by entry.
local function time_entries(entries, opts)
  local right, list, baseline = right_ones(entries), {}, nil
  for i, entry in ipairs(right) do
    list[i] = entry.timed or entry.examination:timed(opts.mode, #right > 1)
    baseline = entry.name == opts.baseline and i or baseline
  end
  local timings, times = timing.measure(list, opts, baseline)
  local results, samples = {}, {}
  for i, entry in ipairs(right) do
    local result = timings[i]
    entry.verdict = entry.examination and entry.examination:conclude(result, opts.mode)
      or result and result.fault and {kind = "error", message = result.fault} or entry.verdict
    results[entry], samples[entry] = result, times[i]
  end
  return results, samples
end

--- A row for each entry, the fastest first.
local function rows_of(entries, opts, at)
  local results, samples = time_entries(entries, opts)
  local rows, baseline = {}, nil
  for i, entry in ipairs(entries) do
    local row = {name = opts.name, point = tables.merge(at, {entrant = entry.name})}
    rows[i], row.checked = verdict.record(row, entry.verdict), opts.problem ~= nil or opts.expect ~= nil
    if row.status == "ok" then
      timing.record(row, results[entry])
      local is_slowest = not opts.baseline and (not baseline or row.median > rows[baseline].median)
      baseline = (entry.name == opts.baseline or is_slowest) and i or baseline
    end
  end
  for i, row in ipairs(baseline and rows or {}) do
    if row.status == "ok" then
      row.speedup, row.interval = stats.speedup(samples[entries[i]], samples[entries[baseline]])
      row.baseline = i == baseline or nil
    end
  end
  return tables.sort_stably(rows, function(a, b)
    return (a.median or math.huge) < (b.median or math.huge)
  end)
end

--- However the race ends, the script gets its inputs back, and in its outputs the result of a right entrant.
local function closure_rows(functions, opts)
  local stage
  local _ <close> = setmetatable({}, {__close = function(_, problem)
    if stage and status.of_error(problem) ~= "crash" then
      stage:load(stage.first, "input")
    end
  end})
  local entries = enter_closures(functions, opts, function(found)
    stage = found
    return found
  end)
  local rows, last = rows_of(entries, opts, {}), table.remove(right_ones(entries))
  if last then
    last.examination.calls:attempt(stage.first)
  end
  return rows
end

--- Checks the entrants, then times them in turns, so that a drifting clock treats them all alike.
--- The output of every timed call is checked too. An entrant that is wrong or unsupported gets that status
--- and no time. Any other error is raised, unless there is a `problem`.
---
---     local x = gpu.randn {4096}
---     local race = gpu.race({
---       product = function() return x * x end,
---       power = function() return x ^ 2 end,
---     }, {baseline = "power", expect = x * x})
---     print(race, race.product.speedup)
---@param entrants table<string, function>
---@param opts? gpu.RaceOptions
---@return gpu.Race
local function race(entrants, opts)
  local given = options.check("race", opts, RULES)
  check_answers(given)
  local functions, problem = check_functions(entrants, given), given.problem
  given.name = given.name or problem and problem.name or "race"
  local at = {}
  local rows
  if problem then
    local p
    at, p = check_sizes(given)
    given.flops = given.flops or Problem.amount("race", problem, "flops", p)
    given.bytes = given.bytes or Problem.amount("race", problem, "bytes", p)
    rows = rows_of(enter_problem(functions, given, p), given, at)
  elseif given.expect ~= nil then
    rows = closure_rows(functions, given)
  else
    rows = rows_of(enter_unchecked(functions, given), given, at)
  end
  local result = {}
  for _, row in ipairs(rows) do
    result[row.point.entrant] = row
  end
  documents[result] = report.document {
    kind = "race",
    name = given.name,
    mode = given.mode,
    clock = given.clock,
    problems = tables.sorted_keys(at),
    params = {"entrant"},
    rows = rows,
  }
  return setmetatable(result, RACE_METATABLE)
end

return race
