local journal = require "gpu.sweep.journal"
local points = require "gpu.report.points"
local quick = require "quick"
local support = require "support"
local system = require "gpu.system"
local tables = require "gpu.tables"

--- Each point's status, by its text.
local function statuses(rows, found)
  found = found or {}
  for _, row in ipairs(rows) do
    local text = points.text(row.point)
    assert(row.baseline or not found[text], text .. " is there twice")
    found[text] = row.status
  end
  return found
end

describe("shards", function()
  local spec = {
    problems = {n = {2, 1}},
    params = {a = {1, 2, 3, 4}, b = {"x", "y", "z"}},
    where = function(p) return p.b ~= "y" or p.a == 1 end,
    run = function(_, p) assert(p.a ~= 3) end,
    isolate = false,
    mode = "hot",
    timing = {max_samples = 1},
  }

  for _, strategy in ipairs({"grid", "random"}) do
    it(("share out the points of %s evenly, however the lists are ordered"):format(strategy), function()
      local budget = {points = strategy == "random" and 7 or nil}
      local chosen = tables.merge(spec, {strategy = strategy, budget = budget})
      local whole, found = gpu.sweep(chosen).rows, {}
      for number = 1, 4 do
        chosen.shard, chosen.params = number .. "/4", {a = {4, 3, 2, 1}, b = {"z", "x", "y"}}
        chosen.params = number % 2 == 0 and chosen.params or spec.params
        local rows = gpu.sweep(chosen).rows
        assert(math.abs(#rows - #whole / 4) < 1)
        statuses(rows, found)
      end
      support.assert_equal(found, statuses(whole))
    end)
  end

  it("of a search take whole problems, and one that gets none has not failed", function()
    local function shard(text)
      return gpu.sweep(tables.merge(spec, {strategy = "search", budget = {points = 2}, shard = text}))
    end
    assert(quick.column(shard("1/3"), "n") == "1 1" and quick.column(shard("2/3"), "n") == "2 2")
    shard("3/3"):assert_ok()
  end)

  it("are numbered from 1", function()
    for _, text in ipairs({"0/4", "5/4", "2", "1/0", "1/99999999999999999999"}) do
      gpu.assert_error(function() gpu.sweep(tables.merge(spec, {shard = text})) end, "I from 1 to N")
    end
  end)

  it("that were measured with different code are merged with a warning, until they agree", function()
    local folder = support.folder()
    local function shard(text, run)
      return gpu.sweep(tables.merge(spec, {shard = text, run = run, journal = folder .. "/tune.jsonl"}))
    end
    local function warns(source)
      gpu.report(source, folder .. "/all.md")
      return support.read(folder .. "/all.md"):find("measured with other code") ~= nil
    end
    local function edited() end
    local first, second = shard("1/2", spec.run), shard("2/2", edited)
    assert(warns(folder) and warns({first, second}))
    assert(not warns(first) and not warns(second))
    shard("1/2", edited)
    assert(not warns(folder))
  end)

  it("under GNU parallel merge into the points and statuses of one run", function()
    if not os.execute("command -v parallel >/dev/null") then
      pending("needs GNU parallel")
    end
    local folder = support.folder {["tune.lua"] = [[
      gpu.sweep {
        problems = {n = {4, 8}},
        params = {i = {1, 2, 3, 4, 5}},
        setup = function(p) return {y = gpu.empty {p.n}} end,
        expect = function(_, p) return {y = gpu.ones {p.n}} end,
        run = function(d, p) return p.i == 2 and os.exit(1) or d.y:fill(p.i == 4 and 0 or 1) end,
        baseline = function(d) d.y:fill(1) end,
        mode = "hot",
        timing = {max_samples = 3},
        journal = "tune.jsonl",
      }]]}
    local opts = {cwd = folder, env = {GPULUA_DEVICE = "cpu", GPULUA = system.executable(), HOME = folder}}
    local run = support.run({"parallel", 'GPULUA_SHARD={}/3 "$GPULUA" tune.lua', ":::", "1", "2", "3"}, opts)
    assert(run.code == 0, run.stderr)
    assert(support.gpulua({"tune.lua"}, opts).code == 0)
    run = support.gpulua({"report", "tune.1of3.jsonl", "tune.2of3.jsonl", "tune.3of3.jsonl", "-o",
      "all.json"}, opts)
    assert(run.code == 0 and run.stderr == "", run.stderr)
    local merged = require("gpu.json").decode(support.read(folder .. "/all.json")).benchmarks
    local whole = statuses(journal.read(folder .. "/tune.jsonl")[1].rows)
    assert(#merged == 1 and #merged[1].rows == 12)
    assert(whole["i=2 n=8"] == "crash" and whole["i=4 n=4"] == "wrong")
    support.assert_equal(statuses(merged[1].rows), whole)
    assert(merged[1].rows[1].point.n == 4)
    for _, rows in ipairs(points.group(merged[1].rows, {"n"})) do
      local ranks = {}
      for _, row in ipairs(rows) do
        ranks[#ranks + 1] = row.speedup and row.rank
      end
      table.sort(ranks)
      support.assert_equal(ranks, {1, 2, 3})
    end
  end)
end)
