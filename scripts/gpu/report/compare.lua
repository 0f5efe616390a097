--- The regression gate: gpu.compare, and what `gpulua compare` prints.
local changes = require "gpu.report.changes"
local coverage = require "gpu.report.coverage"
local format = require "gpu.format"
local layout = require "gpu.report.layout"
local options = require "gpu.options"
local sources = require "gpu.report.sources"
local tables = require "gpu.tables"

local compare = {}

--- The noise is the change at which the two 99% intervals would just touch, and at least half a microsecond
--- per sample either way.
---@class gpu.CompareOptions
---@field threshold? number percent: a smaller slowdown passes; 3 unless given
---@field metric? "median"|"speedup" compare the times (default), or the speedups over each run's own baseline

---@type table<string, gpu.options.Rule>
compare.RULES = {
  threshold = {type = "number", min = 0, default = 3},
  metric = {choices = {"median", "speedup"}, default = "median"},
}

local OUTCOMES = {"failed", "missing", "slower", "unsure", "faster", "fixed", "new", "same", "skipped"}
local FAILS = {failed = true, missing = true, slower = true}
local UNLISTED = {same = true, skipped = true}
local MOST_LISTED = 20 -- of each outcome
local MOST_SPREAD = 0.25 -- between the runs of one row, without a warning

local COLUMNS = {
  {title = "outcome"}, {title = "name"}, {title = "point"}, {title = "old", align = "right"},
  {title = "new", align = "right"}, {title = "cost", align = "right"}, {title = "noise", align = "right"},
  {title = ""},
}

--- What became of each row between two runs. `tostring` lists those that changed.
---@class gpu.Comparison
---@field ok boolean something was compared, and no row is slower, failed or missing
---@field changes gpu.Change[] one for each row of either run
---@field counts table<gpu.Outcome, integer>
---@field warnings string[] what either run lacks, and how their conditions differ
---@field runs integer the most times that either side measured a row
---@field threshold number
---@field metric string
local Comparison = {__name = "gpu.Comparison"}

local function figure(row, metric)
  if not row or row.status ~= "ok" then
    return row and layout.status(row)
  elseif metric == "speedup" then
    return row.speedup and format.number(row.speedup) .. "x" or "no baseline"
  end
  return format.time(row.median)
end

local function cells(change, metric)
  return {
    change.outcome, change.name, change.label, figure(change.old, metric), figure(change.new, metric),
    change.change and ("%+.1f%%"):format(100 * change.change), change.noise and format.percent(change.noise),
    change.new and layout.reason(change.new):match("[^\r\n]+"),
  }
end

--- The changes with one outcome, the largest first.
local function largest_first(all, outcome)
  local chosen, place = {}, {}
  for i, change in ipairs(all) do
    if change.outcome == outcome then
      chosen[#chosen + 1], place[change] = change, change.change and -math.abs(change.change) or i
    end
  end
  table.sort(chosen, function(a, b)
    return place[a] < place[b]
  end)
  return chosen
end

local function count_compared(counts)
  return counts.slower + counts.unsure + counts.faster + counts.same
end

---@return string
function Comparison:__tostring()
  local rows, tally, hidden = {}, {}, 0
  for _, outcome in ipairs(OUTCOMES) do
    local chosen = UNLISTED[outcome] and {} or largest_first(self.changes, outcome)
    for i = 1, math.min(#chosen, MOST_LISTED) do
      rows[#rows + 1] = cells(chosen[i], self.metric)
    end
    hidden = hidden + math.max(0, #chosen - MOST_LISTED)
    tally[#tally + 1] = self.counts[outcome] > 0 and ("%d %s"):format(self.counts[outcome], outcome) or nil
  end
  local lines = {#rows > 0 and format.table(COLUMNS, rows) or nil}
  lines[#lines + 1] = hidden > 0 and ("(%s not shown)"):format(format.count(hidden, "more row")) or nil
  for _, warning in ipairs(self.warnings) do
    lines[#lines + 1] = "warning: " .. warning
  end
  tally[#tally + 1] = count_compared(self.counts) == 0 and ("no %s to compare"):format(self.metric) or nil
  local method = ("%s, threshold %g%%"):format(self.metric, self.threshold)
  method = self.runs > 1 and ("%s, the fastest of up to %d runs"):format(method, self.runs) or method
  lines[#lines + 1] = ("%s: %s (%s)"):format(self.ok and "ok" or "FAIL", table.concat(tally, ", "), method)
  return table.concat(lines, "\n")
end

--- Warns of what the sweeps of one side lack.
local function warn_of_gaps(warn, side, documents)
  local sweeps = layout.by_text(documents, function(document)
    return {document.name}
  end)
  for _, sweep in ipairs(sweeps) do
    for _, sentence in ipairs(coverage.missing(coverage.join(sweep.rows))) do
      warn("the %s %s is incomplete: %s", side, sweep.text, sentence)
    end
  end
end

--- What makes a comparison doubtful, or may explain its outcome.
local function warnings_of(old, new, list)
  local warnings, seen, by_name, conditions = {}, {}, {}, changes.conditions
  local function warn(message, ...)
    local text = message:format(...)
    warnings[#warnings + 1], seen[text] = not seen[text] and text or nil, true
  end
  warn_of_gaps(warn, "old", old)
  warn_of_gaps(warn, "new", new)
  for _, document in ipairs(old) do
    by_name[document.name] = document
  end
  for _, document in ipairs(new) do
    local before = by_name[document.name] or document
    if conditions(before) ~= conditions(document) then
      warn("the old run was on %s, and the new one on %s", conditions(before), conditions(document))
    elseif before.machine.driver ~= document.machine.driver then
      warn("the driver went from CUDA %s to %s", before.machine.driver, document.machine.driver)
    end
  end
  for _, change in ipairs(list) do
    if change.old and change.new and change.old.checked and not change.new.checked then
      warn("%s is no longer checked", change.name)
    end
    if change.spread > MOST_SPREAD then
      warn("the runs of %s differ by over %.0f%%; if they are different benchmarks, give each its own name",
        change.name, 100 * MOST_SPREAD)
    end
    for _, warning in ipairs(change.outcome == "slower" and change.new.warnings or {}) do
      warn("%s: %s", change.name, warning)
    end
  end
  return warnings
end

--- Compares two runs. Returns nil and the reason if they cannot be read or matched.
---@param old_source gpu.ResultSource
---@param new_source gpu.ResultSource
---@param opts gpu.CompareOptions with the defaults filled in
---@return gpu.Comparison? comparison
---@return string? problem
function compare.sources(old_source, new_source, opts)
  local old, old_problem = sources.read(old_source)
  local new, new_problem = sources.read(new_source)
  if not (old and new) then
    return nil, old_problem or new_problem
  end
  local list, problem = changes.between(old, new, opts)
  if not list then
    return nil, problem
  end
  local counts, ok, runs = {}, true, 1
  for _, outcome in ipairs(OUTCOMES) do
    counts[outcome] = 0
  end
  for _, change in ipairs(list) do
    counts[change.outcome], ok = counts[change.outcome] + 1, ok and not FAILS[change.outcome]
    runs = math.max(runs, change.runs)
  end
  local fields = {changes = list, counts = counts, runs = runs, warnings = warnings_of(old, new, list)}
  fields.ok = ok and count_compared(counts) > 0
  return setmetatable(tables.merge(opts, fields), Comparison), nil
end

--- Compares two runs, matching rows by name and point. They fail if a row is slower beyond both the threshold
--- and the noise, or was "ok" and now fails or is missing, or if they have no timing in common.
--- Where a side holds several runs of a row, the fastest is compared.
---
---     local function measure() return gpu.bench(function() return gpu.zeros {1024} end) end
---     measure():save "old.json"
---     print(gpu.compare("old.json", measure(), {threshold = 5}))
---@param old gpu.ResultSource
---@param new gpu.ResultSource
---@param opts? gpu.CompareOptions
---@return boolean ok
---@return gpu.Comparison comparison
function compare.results(old, new, opts)
  local comparison, problem = compare.sources(old, new, options.check("compare", opts, compare.RULES))
  if not comparison then
    options.fail("compare: %s", problem)
  end
  ---@cast comparison -nil
  return comparison.ok, comparison
end

return compare
