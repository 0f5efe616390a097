local fake = require "fake_timing"
local json = require "gpu.json"
local support = require "support"

local function saved(results, name)
  local path = support.file(name)
  results:save(path)
  return support.read(path)
end

local function awkward_sweep()
  return gpu.sweep {
    name = "été",
    problems = {{shape = {2, 3}}},
    params = {name = {'=A1, "x"', "a|b_c <i>", "fails"}},
    run = function(_, p)
      fake.spend(p.name == "fails" and error("Latin-1 \xe9\nsecond line", 0) or #p.name * 2 ^ -10)
    end,
    baseline = fake.work(2 ^ -6),
  }
end

describe("saved results", function()
  fake.install()

  it("as JSON have a version, the machine and every row", function()
    local document = assert(json.decode(saved(awkward_sweep(), "résultats 1.json")))
    assert(document.format == "gpulua-results" and document.version == 1)
    assert(document.machine.name == gpu.info().name and #document.rows == 4 and document.rows[4].baseline)
    local first = document.rows[1]
    support.assert_equal(first.point, {shape = "{2,3}", name = '=A1, "x"'})
    assert(first.name == "été" and first.status == "ok" and first.median == 2 ^ -7 and first.speedup == 2)
    assert(document.rows[3].message == "Latin-1 \u{FFFD}\nsecond line")
  end)

  it("as CSV keep text as text", function()
    local text = saved(awkward_sweep(), "results.CSV")
    assert(text:find("^name,shape,point%.name,status,"))
    support.assert_contains(text, '\r\nété,"{2,3}","\'=A1, ""x""",ok,,false,1,0.0078125,')
    support.assert_contains(text, ',"Latin-1 \u{FFFD}\nsecond line",')
  end)

  it("as Markdown keep text as text", function()
    local text = saved(awkward_sweep(), "results.md")
    support.assert_contains(text, "| a\\|b_c \\<i\\> |")
    support.assert_contains(text, "error: Latin-1 \u{FFFD} second line")
    support.assert_contains(text, "gpulua " .. gpu.info().version)
  end)

  it("of a race have the same form", function()
    local race = gpu.race({a = fake.work(1e-3), b = fake.work(2e-3)}, {name = "copy"})
    local rows = json.decode(saved(race, "race.json")).rows
    assert(rows[1].name == "copy" and rows[1].point.entrant == "a" and #rows[1].interval == 2)
    support.assert_contains(saved(race, "race.md"), "2.00x")
  end)

  it("need a known extension and a folder that exists", function()
    local results = awkward_sweep()
    gpu.assert_error(function() results:save("results.xls") end, "must end in one of .csv, ")
    gpu.assert_error(function() results:save(support.folder() .. "/no/a.csv") end, "No such file")
  end)
end)
