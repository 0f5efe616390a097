local journal = require "gpu.sweep.journal"
local json = require "gpu.json"
local process = require "gpu.process"
local quick = require "quick"
local support = require "support"
local system = require "gpu.system"

local column = quick.column

local function nothing() end

--- The points that a sweep had to measure, and its results.
local function measured(...)
  local results, new = quick.sweep({params = {i = {1, 2, 3}}, run = nothing}, ...), {}
  for _, row in ipairs(results.document.rows) do
    new[#new + 1] = not row.resumed and (row.baseline and "baseline" or tostring(row.point.i)) or nil
  end
  return table.concat(new, " "), results
end

local function rewrite(path, change)
  assert(system.write_file(path, (change(support.read(path)))))
end

describe("a sweep with a journal", function()
  local with
  before_each(function()
    with = {journal = support.file("résultats 1.jsonl")}
  end)

  it("gives the same results again, and measures and writes nothing", function()
    with.baseline, with.flops = nothing, 1e6
    local first, before = measured(with)
    local written = support.read(with.journal)
    local second, after = measured(with)
    assert(first == "1 2 3 baseline" and second == "" and support.read(with.journal) == written)
    assert(tostring(after) == tostring(before))
    local document = journal.read(with.journal)[1]
    assert(require("gpu.report").text(document) == tostring(before) and document.kind == "sweep")
  end)

  it("measures only the new points of a changed axis", function()
    measured(with)
    assert(measured(with, {params = {i = {4, 2 ^ 1, 1}}, where = function(p) return p.i end}) == "4")
    assert(measured(with, {timeout = 5, strategy = "random", jobs = 1}) == "")
    assert(#journal.read(with.journal)[1].rows == 4)
  end)

  it("measures again after a change to code, captured values or settings, but not to lines", function()
    local function run(source, scale)
      return {run = load("local scale = ... " .. source)(scale)}
    end
    with.params = {i = {1}}
    assert(measured(with, run("return function() return scale * 2 end", 1)) == "1")
    assert(measured(with, run("\n-- twice\nreturn function()\nreturn scale * 2\nend", 1)) == "")
    assert(measured(with, run("return function() return scale * 3 end", 1)) == "1")
    assert(measured(with, run("return function() return scale * 2 end", 5)) == "1")
    for _, change in ipairs({{}, {version = 2}, {mode = "cold"}, {name = "other"}, {fresh = true}}) do
      assert(measured(with, change) == "1")
    end
    assert(measured(with, {baseline = nothing}) == "baseline" and #journal.read(with.journal) == 3)
    local before = gpu.use {random = "reference"}
    assert(measured(with) == "1")
    gpu.use(before)
  end)

  it("measures only the points whose kernel changed, and goes back when the edit is undone", function()
    local source = support.file("source", "abc")
    function with.kernel(p)
      local file <close> = assert(io.open(source))
      return file:read("a"):sub(p.i, p.i)
    end
    function with.run(_, _, k) assert(k ~= "X") end
    local function reports_error()
      return column(journal.read(with.journal)[1], "status"):find("error") ~= nil
    end
    measured(with)
    assert(system.write_file(source, "aXc"))
    assert(measured(with) == "2" and reports_error())
    assert(system.write_file(source, "abc"))
    assert(measured(with) == "" and not reports_error())
  end)

  it("marks the rows that a changed script has not measured again", function()
    local function outdated()
      local found = {}
      for _, row in ipairs(journal.read(with.journal)[1].rows) do
        found[#found + 1] = tostring(row.warnings[1]):find("other code") and row.point.i or nil
      end
      return table.concat(found, " ")
    end
    measured(with)
    measured(with, {params = {i = {3, 4}}})
    assert(outdated() == "")
    measured(with, {params = {i = {1, 2}}, run = function() return 1 end})
    assert(outdated() == "3 4")
  end)

  it("measures again with another release of a library", function()
    measured(with)
    rewrite(with.journal, function(text)
      return text:gsub('"stamps":{}', '"stamps":{"libm.so.6":"libm-1.0.so 5"}', 1)
    end)
    assert(measured(with) == "1 2 3")
  end)

  it("knows a function on an axis again", function()
    for _ = 1, 2 do
      measured(with, {params = {i = {load("return 1"), load("return 2")}}, fresh = true})
    end
    assert(#journal.read(with.journal)[1].rows == 2)
    assert(measured(with, {params = {i = {load("return 2")}}}) == "")
  end)

  it("retries what failed for want of an input file or of memory", function()
    local input = support.folder() .. "/x.npy"
    function with.setup() return {x = gpu.load(input)} end
    function with.run(_, p) return p.i == 2 and gpu.empty {2 ^ 50} end
    assert(measured(with) == "1 2 3")
    gpu.save(input, gpu.ones({2}, {device = "cpu"}))
    assert(measured(with) == "1 2 3")
    assert(measured(with) == "2")
  end)

  it("retries crashes, and not a point's own errors", function()
    function with.run(_, p)
      return p.i == 1 and error("Latin-1 \xe9 and \0", 0) or p.i == 2 and os.exit(1)
    end
    measured(with)
    local again, results = measured(with)
    assert(again == "2" and results.rows[1].message == "Latin-1 \u{FFFD} and \0")
  end)

  it("resumes from a file that was cut anywhere", function()
    local function here()
      return gpu.sweep {params = {i = {1, 2, 3}}, run = nothing, isolate = false, journal = with.journal,
        mode = "hot", timing = {max_samples = 1}}
    end
    here()
    local whole = support.read(with.journal)
    math.randomseed(1)
    for _, length in ipairs({0, 1, 12, #whole - 1, #whole - 2, math.random(#whole), math.random(#whole)}) do
      local kept = whole:sub(1, length)
      assert(system.write_file(with.journal, kept))
      local finished = select(2, kept:gsub('"warnings":%b[]}', ""))
      assert(select(2, column(here(), "resumed"):gsub("true", "")) == math.min(finished, 3))
      assert(column(here(), "resumed") == "true true true")
      assert(support.read(with.journal):sub(1, length) == kept)
    end
  end)

  it("loses only the point in flight when the whole process is killed", function()
    local code = [[
      gpu.sweep {params = {i = {1, 2, 3}}, journal = %q, mode = "hot", timing = {max_samples = 3},
        prepare = function(_, p) print(p.i) end,
        run = function(_, p) require("gpu.system").sleep(p.i == 3 and os.getenv("NAP") and 20 or 0) end}]]
    local command, output = {system.executable(), "--device=cpu", "-e", code:format(with.journal)}, ""
    local child <close> = assert(process.spawn(command, {stdout = "pipe", env = {NAP = "1"}}))
    while not output:find("3") do
      process.poll({child}, 10)
      output = output .. assert(child:read("stdout"))
    end
    child:kill()
    assert(child:wait() and column(journal.read(with.journal)[1], "i") == "1 2")
    assert(support.run(command).stdout:find("^3\n"))
  end)

  it("reads a copy with CRLF and a byte-order mark", function()
    measured(with)
    rewrite(with.journal, function(text) return "\u{FEFF}" .. text:gsub("\n", "\r\n") end)
    assert(measured(with) == "")
  end)

  it("warns of a damaged line, and reads the rest", function()
    measured(with, {run = error})
    rewrite(with.journal, function(text) return text:gsub('"status":"error"', '"status":"ok"', 1) end)
    local code = ("print(#require('gpu.sweep.journal').read(%q)[1].rows)"):format(with.journal)
    local run = support.gpulua {"-e", code}
    assert(run.stdout == "2\n" and run.stderr:find("skipped 1 damaged line, from line 2"), run.stderr)
  end)

  it("refuses a newer format, and a file of another kind, and leaves them alone", function()
    local newer = json.encode {format = "gpulua-journal", version = 7} .. "\n"
    local other = "not a gpulua journal"
    for content, message in pairs {[newer] = "has format version 7", notes = other, ["{\n}\n"] = other} do
      assert(system.write_file(with.journal, content))
      gpu.assert_error(function() measured(with, {fresh = true}) end, message)
      gpu.assert_error(function() journal.read(with.journal) end, message)
      assert(support.read(with.journal) == content)
    end
  end)

  it("stops with a clear error when it cannot be written", function()
    gpu.assert_error(function() measured {journal = "/dev/full"} end,
      "sweep: cannot write to the journal /dev/full: No space left on device")
    gpu.assert_error(function() measured {journal = support.folder() .. "/no/a.jsonl"} end,
      "sweep: cannot open the journal")
  end)
end)
