local json = require "gpu.json"
local quick = require "sweep.quick"
local report = require "gpu.report"
local sources = require "gpu.report.sources"
local support = require "support"
local system = require "gpu.system"
local tables = require "gpu.tables"

local contains, equal = support.assert_contains, support.assert_equal

local SPEC = {
  problems = {n = {1, 2, 3, 4}}, params = {i = quick.range(5)}, run = function() end,
  isolate = false, mode = "hot", timing = {max_samples = 1},
}

local function sweep(...)
  return gpu.sweep(tables.merge(SPEC, ...))
end

--- The notes of what a source lacks, as its table prints them.
local function gaps(source)
  local found = {}
  for note in report.text(assert(sources.merged(source))[1]):gmatch("\nincomplete: ([^\n]*)") do
    found[#found + 1] = note
  end
  return found
end

--- Cuts a journal after the first row of its `count`-th point.
local function cut(path, count)
  local kept, seen = {}, 0
  for line in io.lines(path, "L") do
    local fields = json.decode(line)
    kept[#kept + 1] = seen < count and line or nil
    seen = seen + (fields.point and not fields.final and not fields.baseline and 1 or 0)
  end
  assert(system.write_file(path, table.concat(kept)))
end

describe("results that lack something", function()
  local folder, journal
  before_each(function()
    folder = support.folder()
    journal = folder .. "/a.jsonl"
  end)

  it("name the missing shard in every form, from journals, files and memory", function()
    local saved, held, note = support.folder(), {}, "shard 3 of 4 is missing"
    for i, number in ipairs {1, 2, 4} do
      held[i] = sweep {shard = number .. "/4", journal = journal}
      held[i]:save(("%s/%d.json"):format(saved, number))
    end
    equal({gaps(folder), gaps(saved), gaps(held)}, {{note}, {note}, {note}})
    equal(gaps(held[2]), {"shards 1, 3 and 4 of 4 are missing"})
    contains(support.gpulua({"report", folder}).stdout, "\nincomplete: " .. note)
    local out = support.folder()
    for _, name in ipairs {"a.csv", "a.html", "a.md", "a.json"} do
      local run = support.gpulua {"report", saved, "-o", out .. "/" .. name}
      equal({run.code, run.stderr}, {0, "gpulua: sweep is incomplete: " .. note .. "\n"})
    end
    contains(support.read(out .. "/a.html"), '<p class="incomplete">Incomplete: ' .. note)
    contains(support.read(out .. "/a.md"), "- incomplete: " .. note)
    equal(json.decode(support.read(out .. "/a.json")).benchmarks[1].missing, {note})
    local compared = support.gpulua({"compare", folder, saved}).stdout
    contains(compared, "warning: the old sweep is incomplete: " .. note)
    contains(compared, "warning: the new sweep is incomplete: " .. note)

    gpu.report({out .. "/a.json", sweep {shard = "3/4"}}, out .. "/all.json")
    equal(json.decode(support.read(out .. "/all.json")).benchmarks[1].missing, nil)
  end)

  it("count the points of a journal that was cut, and name the problems never begun", function()
    sweep {journal = journal, baseline = SPEC.run}
    cut(journal, 7)
    equal(gaps(journal), {
      "the run did not finish: it got through 7 of 20 points, and never began 2 of 4 problems (n=3 and n=4)",
    })
    sweep {journal = journal, baseline = SPEC.run}
    equal(gaps(journal), {})
    cut(journal, 18)
    equal(gaps(journal), {"the run did not finish: it got through 18 of 20 points"})
  end)

  it("notice a run that stopped before its last final, until a rerun ends it", function()
    sweep {journal = journal}
    cut(journal, 20)
    equal(gaps(journal), {"the run did not finish: it got through 20 of 20 points"})
    sweep {journal = journal}
    equal(gaps(journal), {})
  end)

  it("claim no total that `where` or the clock decides", function()
    for start, fields in pairs {
      ["2 of at most 20 points, "] = {where = function(p) return p.i > 1 end},
      ["2 points, "] = {budget = {seconds = 100}},
      ["2 of 12 points, "] = {budget = {points = 3}, strategy = "random"},
    } do
      os.remove(journal)
      sweep({journal = journal}, fields)
      cut(journal, 2)
      contains(gaps(journal)[1], "it got through " .. start)
    end
  end)

  it("name a shard that was cut, also in journals that were concatenated", function()
    local search, paths = {journal = journal, strategy = "search"}, {}
    for number = 1, 2 do
      sweep(search, {shard = number .. "/2"})
      paths[number] = ("%s/a.%dof2.jsonl"):format(folder, number)
    end
    cut(paths[2], 3)
    local want = {
      "shard 2 of 2 did not finish: it got through 3 of 10 points, and never began 1 of 2 problems (n=4)",
    }
    equal(gaps(folder), want)
    equal(gaps(support.file("all.jsonl", support.read(paths[2]) .. support.read(paths[1]))), want)
  end)

  it("do not take shards of other points for the missing ones", function()
    local other = sweep {shard = "2/2", problems = {n = {9}}}
    equal(gaps {sweep {shard = "1/2"}, other}[1], "shard 2 of 2 is missing, or swept other points")
  end)

  it("count the rows that a finished journal has lost", function()
    sweep {journal = journal, run = error}
    assert(system.write_file(journal, (support.read(journal):gsub('[^\n]*"i":2[^\n]*\n', ""))))
    equal(gaps(journal), {"the journal of the run has lost 4 of its 20 points"})
  end)

  it("are never claimed of whole runs, however few points they chose", function()
    for _, fields in ipairs {
      {}, {where = function(p) return p.n ~= 4 and p.i == 2 end}, {budget = {points = 2}},
      {budget = {seconds = 1e-9}}, {strategy = "search", budget = {points = 3}}, {strategy = "random"},
    } do
      local shards, held = support.folder(), {}
      equal({gaps(sweep({journal = journal}, fields)), gaps(journal)}, {{}, {}})
      for number = 1, 6 do -- so that some get nothing
        local reversed = {params = number % 2 == 0 and {i = {5, 4, 3, 2, 1}} or nil}
        held[number] = sweep(fields, reversed, {shard = number .. "/6", journal = shards .. "/a.jsonl"})
      end
      equal({gaps(shards), gaps(held), gaps {held, sweep(fields, {shard = "1/2"})}}, {{}, {}, {}})
    end
  end)

  it("can be a shard with no rows, in any format", function()
    sweep {journal = journal, strategy = "search", shard = "6/6"}
    for _, name in ipairs {"html", "md", "csv", "json"} do
      local run = support.gpulua {"report", folder, "-o", support.file("a." .. name)}
      equal(run.code, 0)
      contains(run.stderr, "incomplete: shards 1, 2, 3, 4 and 5 of 6 are missing")
    end
  end)

  it("are refused with the field's name if their parts are damaged", function()
    local path = support.file("a.json")
    sweep {shard = "1/2"}:save(path)
    assert(system.write_file(path, (support.read(path):gsub('"shard":1', '"shard":3'))))
    contains(select(2, sources.read(path)), "benchmarks[0].parts[0].shard must be from 1 to 2, got 3")
  end)
end)
