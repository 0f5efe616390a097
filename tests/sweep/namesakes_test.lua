local journal = require "gpu.sweep.journal"
local support = require "support"
local system = require "gpu.system"

local equal = support.assert_equal

-- Every point fails with the word that its sweep was given, so a row tells which sweep made it.
local PRELUDE = [[
local function sweep(word, values, name, path)
  local results = gpu.sweep {name = name, params = {i = values or {1, 2}}, journal = path or "j.jsonl",
    run = function() error(word, 0) end, isolate = false}
  assert(results.rows[1].name == (name or "sweep") and results.rows[1].message == word)
  io.write(results.rows[1].resumed and "resumed " or "measured ")
end
]]

describe("sweeps that share a journal and a name", function()
  local folder
  before_each(function()
    folder = support.folder()
  end)

  local function run(code, file)
    assert(system.write_file(folder .. "/" .. (file or "a.lua"), PRELUDE .. code))
    return support.output_of(support.gpulua({"--device=cpu", file or "a.lua"}, {cwd = folder}))
  end

  --- The words in the rows of each sweep of the journal.
  local function shown()
    local found = {}
    for _, document in ipairs(journal.read(folder .. "/j.jsonl")) do
      for _, row in ipairs(document.rows) do
        found[row.name] = (found[document.name] or "") .. row.message
      end
    end
    return found
  end

  it("in one script are both kept, both resumed, and each replaced by its own edit", function()
    equal(run [[sweep "a" sweep("b", nil, nil, "./j.jsonl")]], "measured measured ")
    equal(shown(), {sweep = "aa", ["sweep (2)"] = "bb"})
    local before = support.read(folder .. "/j.jsonl")
    equal(run [[sweep "a" sweep "b"]], "resumed resumed ")
    equal(support.read(folder .. "/j.jsonl"), before)
    equal(run '\n\nsweep "c" sweep "b"', "measured resumed ")
    equal(shown(), {sweep = "cc", ["sweep (2)"] = "bb"})
    equal(run [[sweep "b" sweep "c"]], "resumed resumed ")
    equal(shown(), {sweep = "bb", ["sweep (2)"] = "cc"})
    assert(support.gpulua({"report", folder}).stdout:find("^sweep: .*\nsweep %(2%): "))
  end)

  it("are kept apart if they have a name too", function()
    run [[sweep("a", {1, 2}, "k") sweep("b", {2, 3}, "k")]]
    equal(shown(), {k = "aa", ["k (2)"] = "bb"})
  end)

  it("stay one if they have the same code, or no point in common", function()
    run [[sweep("a", {1, 2}) sweep("a", {2, 3}) sweep("b", {4})]]
    equal(shown(), {sweep = "aaab"})
  end)

  it("in two scripts are both kept if they have no name, and are one if they have", function()
    run [[sweep "a" sweep("a", nil, "k")]]
    run([[sweep "b" sweep "c" sweep("b", nil, "k")]], "b.lua")
    equal(run([[sweep "d" sweep "c"]], "b.lua") .. run [[sweep "a"]], "measured resumed resumed ")
    equal(shown(), {sweep = "aa", ["sweep (b.lua)"] = "dd", ["sweep (b.lua, 2)"] = "cc", k = "bb"})
  end)
end)
