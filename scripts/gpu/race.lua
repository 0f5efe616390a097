local Trial = require "gpu.check.trial"
local expectation = require "gpu.check.expectation"
local native = require "gpu.native"
local options = require "gpu.options"
local report = require "gpu.report"
local stats = require "gpu.timing.stats"
local status = require "gpu.status"
local tables = require "gpu.tables"
local timing = require "gpu.timing"
local unwritten = require "gpu.check.unwritten"

---@class gpu.RaceOptions: gpu.TimingOptions
---@field name? string names the rows in saved files
---@field baseline? string the entrant that speedups are relative to; the slowest unless given
---@field out? gpu.Tensor|table<string, gpu.Tensor> what the entrants write; else what they return is checked
---@field expect? any anything that `gpu.check` takes, or a predicate; a table of those if `out` is a table

local RULES = tables.merge(timing.RULES, {
  name = {type = "string", default = "race"},
  baseline = {type = "string"},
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

--- The entrants' names, sorted.
local function check_arguments(entrants, opts)
  options.argument("race", "the entrants", entrants, {type = "table"})
  local names = tables.sorted_keys(entrants)
  if #names == 0 then
    options.fail("race: there are no entrants")
  end
  for _, name in ipairs(names) do
    options.argument("race", "an entrant's name", name, {type = "string"})
    options.argument("race", ("entrant '%s'"):format(name), entrants[name], {type = "function"})
    if Race[name] then
      options.fail("race: an entrant cannot be named '%s', which is a method of the result", name)
    end
  end
  if opts.baseline and not entrants[opts.baseline] then
    local hint = options.suggest(opts.baseline, names)
    options.fail("race: baseline '%s' is not an entrant%s", opts.baseline, hint)
  end
  if type(opts.out) == "table" and opts.expect ~= nil then
    options.argument("race", "option 'expect', when 'out' is a table,", opts.expect, {type = "table"})
    for _, name in ipairs(tables.sorted_keys(opts.expect)) do
      options.argument("race", ("out.%s"):format(name), opts.out[name], {type = "tensor"})
    end
  end
  return names
end

--- Every entrant starts from what `out` holds now, so that work in place can be checked. But if that is
--- already the answer, an entrant that does nothing would pass, so it is poisoned first.
local function start_trial(opts)
  local named = type(opts.out) == "table"
  local data, expected = named and opts.out or {out = opts.out}, named and opts.expect or {out = opts.expect}
  for name, want in pairs(expected) do
    local answer = Trial.new({})
    answer:expect({[name] = want})
    if answer:verify(data).status == "ok" then
      native.poison(data[name])
    end
  end
  local trial = Trial.new(data)
  trial:expect(expected)
  return trial
end

--- Runs an entrant once, and gives it a row that says whether it may be timed.
local function qualify(run, trial, opts)
  local data = trial and trial:restore()
  local _ <close> = trial and Trial.poisoning()
  if opts.reset then
    opts.reset()
  end
  local ran, outcome = pcall(run)
  if not ran and status.of_error(outcome) == "unsupported" then
    return {status = "unsupported", message = tostring(outcome)}
  elseif not ran then
    error(outcome, 0)
  elseif not trial then
    return {status = "ok"}
  elseif not opts.out then
    if outcome == nil then
      options.fail("race: option 'expect' needs option 'out', or entrants that return their result")
    elseif type(opts.expect) ~= "function" then
      expectation.as_tensor("race", "what an entrant returns", outcome)
    end
    data.out = outcome
  end
  return trial:verify(data)
end

--- A row for each entrant, in the order of `names`.
local function qualify_all(entrants, names, trial, opts)
  local rows, suspects = {}, {}
  for i, name in ipairs(names) do
    local row = qualify(entrants[name], trial, opts)
    row.name, row.point, row.checked, row.warnings = opts.name, {entrant = name}, trial ~= nil, {}
    rows[i] = row
    if trial and row.status == "ok" then
      local function run()
        if opts.reset then
          opts.reset()
        end
        entrants[name]()
      end
      suspects[#suspects + 1] = {row = row, run = run, kept = trial:kept()}
    end
  end
  if trial then
    unwritten.judge(trial, suspects)
  end
  return rows
end

--- Times the qualified entrants in turns and completes their rows.
local function time_rows(rows, entrants, opts)
  local field, baseline = {}, nil
  for i, row in ipairs(rows) do
    field[i] = {run = entrants[row.point.entrant]}
    baseline = row.point.entrant == opts.baseline and i or baseline
  end
  local timings, times = timing.measure(field, opts, baseline)
  for i, row in ipairs(rows) do
    timing.record(row, timings[i])
    if not opts.baseline and (not baseline or row.median > rows[baseline].median) then
      baseline = i
    end
  end
  if baseline then
    rows[baseline].baseline = true
    for i, row in ipairs(rows) do
      row.speedup, row.interval = stats.speedup(times[i], times[baseline])
    end
  end
end

--- Checks the entrants, then times them in turns, so that a drifting clock treats them all alike.
--- An entrant that is wrong or unsupported gets that status and no time; any other error is raised.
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
  local names = check_arguments(entrants, given)
  local trial = given.expect ~= nil and start_trial(given) or nil
  local result, rows, qualified = {}, qualify_all(entrants, names, trial, given), {}
  for _, row in ipairs(rows) do
    result[row.point.entrant] = row
    qualified[#qualified + 1] = row.status == "ok" and row or nil
  end
  if #qualified > 0 then
    time_rows(qualified, entrants, given)
  end
  for _, row in ipairs(trial and qualified or {}) do -- one that leaves a counter behind is right only once
    if qualify(entrants[row.point.entrant], trial, given).status ~= "ok" then
      row.check_warning = Trial.STATEFUL
      table.insert(row.warnings, 1, row.check_warning)
    end
  end
  table.sort(rows, function(a, b)
    if a.median ~= b.median then
      return (a.median or math.huge) < (b.median or math.huge)
    end
    return a.point.entrant < b.point.entrant
  end)
  documents[result] = report.document {
    kind = "race",
    name = given.name,
    mode = given.mode,
    clock = given.clock,
    problems = {},
    params = {"entrant"},
    rows = rows,
  }
  return setmetatable(result, RACE_METATABLE)
end

return race
