-- The files beside this one were written by gpulua 0.1.0, and are never written again. Its sweep "double" has
-- two problems of six points and a baseline. results_v1.csv is that release's reading of results_v1.json.
local json = require "gpu.json"
local report = require "gpu.report"
local sources = require "gpu.report.sources"
local support = require "support"

local contains, equal = support.assert_contains, support.assert_equal

local FOLDER = support.root .. "/tests/released/"
local JOURNAL, RESULTS = FOLDER .. "journal_v1.jsonl", FOLDER .. "results_v1.json"

--- A field of the rows of one problem, by the point's `way`.
local function column(document, n, field)
  local values = {}
  for _, row in ipairs(document.rows) do
    if row.point.n == n then
      values[row.point.way or "baseline"] = row[field]
    end
  end
  return values
end

describe("files of version 1", function()
  for name, path in pairs {journal = JOURNAL, ["results file"] = RESULTS} do
    it(("a %s has its whole sweep, with kinds for the failures and no note of gaps"):format(name), function()
      local sweep = assert(sources.merged(path))[1]
      equal({sweep.name, sweep.baseline_name, sweep.mode, #sweep.rows}, {"double", "twice", "hot", 14})
      equal(column(sweep, 64, "rank"), {once = 1, again = 2, thrice = 3})
      equal(column(sweep, 128, "rank"), {again = 1, once = 2, thrice = 3})
      equal(column(sweep, 64, "tied"), {again = true})
      equal(column(sweep, 64, "kind"), {half = "wrong", refuses = "error", dies = "crash"})
      equal(column(sweep, 64, "median").once, 8.2520000432850793e-06)
      equal(column(sweep, 64, "first_median").once, 8.7130001702462323e-6)
      local text = report.text(sweep)
      contains(text, "64   once     8.25 us   0.9%  3.97      200.1%        0  best")
      contains(text, "n=64 way=half: wrong: y: 2048 of 4096 elements wrong: rows 33-64 only")
      assert(not text:find("incomplete"), text)
    end)
  end

  it("a results file keeps every field of its sweep, race and bench", function()
    local path = support.file("again.json")
    gpu.report(RESULTS, path)
    local again = json.decode(support.read(path))
    for _, document in ipairs(again.benchmarks) do
      for _, row in ipairs(document.rows) do
        equal(row.kind, row.status ~= "ok" and row.status or nil)
        row.kind = nil
      end
    end
    equal(again, json.decode(support.read(RESULTS)))
    equal({again.benchmarks[2].rows[1].point.entrant, #again.benchmarks[3].rows[1].times}, {"scale", 5})
  end)

  it("give the CSV that they gave, with one more column", function()
    local path = support.file("again.csv")
    gpu.report(RESULTS, path)
    equal((support.read(path):gsub(",%a*\r\n", "\r\n")), support.read(FOLDER .. "results_v1.csv"))
  end)

  it("compare as the same", function()
    local ok, comparison = gpu.compare(JOURNAL, RESULTS)
    equal({ok, comparison.counts.same, comparison.counts.new, comparison.warnings}, {true, 8, 4, {}})
  end)

  it("a sweep appends to a journal, and resumes from it", function()
    local before = support.read(JOURNAL):gsub("AMD EPYC", {["AMD EPYC"] = gpu.info("cpu").name})
    local spec = {
      name = "double", problems = {n = {64}}, params = {way = {"refuses", "new"}}, run = function() end,
      mode = "hot", timing = {max_samples = 3}, devices = {"cpu"}, journal = support.file("j.jsonl", before),
    }
    gpu.sweep(spec)
    equal(support.read(spec.journal):sub(1, #before), before)
    local documents = assert(sources.merged(spec.journal))
    local statuses = column(documents[1], 64, "status")
    equal({#documents, #documents[1].rows}, {1, 15})
    equal({statuses.refuses, statuses.new, statuses.half}, {"ok", "ok", "wrong"})
    assert(not report.text(documents[1]):find("incomplete") and gpu.sweep(spec).rows[2].resumed)
  end)

  it("a snapshot has its values", function()
    gpu.snapshot("ramp_v1", gpu.tensor({{0.5, -1, 2}, {3, 4.25, 1e6}}), {rtol = 0})
  end)
end)
