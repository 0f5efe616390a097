--- gpu.race: has some candidates judged, and times those that are right in turns.
local closures = require "gpu.judge.closures"
local enter = require "gpu.race.enter"
local options = require "gpu.options"
local read_spec = require "gpu.race.spec"
local report = require "gpu.report"
local stats = require "gpu.timing.stats"
local status = require "gpu.status"
local tables = require "gpu.tables"
local timing = require "gpu.timing"
local verdict = require "gpu.judge.verdict"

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

--- Times the entries that are right in turns. Returns their timings and samples, by entry.
local function time_entries(entries, opts)
  local right, list, baseline = enter.right_ones(entries), {}, nil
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
    end
    if row.median then
      local is_slowest = not opts.baseline and (not baseline or row.median > rows[baseline].median)
      baseline = (entry.name == opts.baseline or is_slowest) and i or baseline
    end
  end
  for i, row in ipairs(baseline and rows or {}) do
    if row.median then
      row.speedup, row.interval = stats.speedup(samples[entries[i]], samples[entries[baseline]])
      row.baseline = i == baseline or nil
    end
  end
  return tables.sort_stably(rows, function(a, b)
    return (a.median or a.counts and 0 or math.huge) < (b.median or b.counts and 0 or math.huge)
  end)
end

--- However the race ends, the script gets its inputs back, and in its outputs the result of a right entrant.
local function closure_rows(functions, opts)
  local stage = closures.stage(opts)
  local _ <close> = setmetatable({}, {__close = function(_, problem)
    if status.of_error(problem) ~= "crash" then
      stage:load(stage.first, "input")
    end
  end})
  local entries = enter.closures(functions, opts, stage)
  local rows, last = rows_of(entries, opts, {}), table.remove(enter.right_ones(entries))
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
---@param entrants table<string, function|gpu.HostFunction>
---@param opts? gpu.RaceOptions
---@return gpu.Race
local function race(entrants, opts)
  local spec = read_spec(entrants, opts, Race)
  local functions, given, at = spec.functions, spec.opts, spec.at
  local rows = spec.p and rows_of(enter.problem(functions, given, spec.p), given, at)
    or given.expect ~= nil and closure_rows(functions, given)
    or rows_of(enter.unchecked(functions, given), given, at)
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
