local made = require "report.made"
local report = require "gpu.report"
local support = require "support"

local contains = support.assert_contains

local function written(document, name)
  local path = support.file(name)
  gpu.report(made.file(document), path)
  return support.read(path)
end

describe("a wrong row", function()
  it("shows its explanation, its hint and the wrong part of its map", function()
    local got = gpu.ones {64, 64}
    got:narrow(1, 57, 8):fill(3)
    local checked = tostring(select(2, gpu.check(got, gpu.ones {64, 64})))
    local message = "first reason\nsecond reason\n" .. checked:gsub("\n  map of", "\n  a hint%0")
    local document, wrong = made.sweep {made.row({x = 1}, "wrong", {message = message})}, ("#"):rep(64)
    local text = report.text(document)
    contains(text, "x=1: wrong: first reason\n  second reason\n  512 of 4096 elements wrong")
    contains(text, "\n  a hint\n  map of 64x64")
    contains(text, ("):\n  57 %s\n  61 %s\n1 wrong"):format(wrong, wrong))
    contains(written(document, "a.md"), ("\n      57 %s\n      61 %s\n"):format(wrong, wrong))
    contains(written(document, "a.html"), "<pre>" .. message .. "</pre>")
  end)

  it("shows its kind wherever its status is, unless that says no more", function()
    local document = made.sweep {
      made.row({x = 1}, "wrong", {kind = "stray write"}), made.row({x = 2}, "wrong", {kind = "wrong"}),
      made.row({x = 3}, "crash"), made.row({x = 4}, 1, {rank = 1}),
    }
    local text = report.text(document)
    assert(text:find("\n1 +wrong %(stray write%)\n2 +wrong\n3 +crash\n"), text)
    contains(text, "x=1: wrong (stray write): it went wrong\nx=2: wrong: it went wrong\nx=3: crash: it")
    contains(written(document, "a.md"), "| wrong (stray write) |")
    contains(written(document, "a.html"), '<span class="badge wrong">wrong (stray write)</span>')
    local kinds = {}
    for kind in written(document, "a.csv"):gmatch("([^,]*)\r\n") do
      kinds[#kinds + 1] = kind
    end
    support.assert_equal(kinds, {"kind", "stray write", "wrong", "crash", ""})
    contains(tostring(select(2, gpu.compare(made.run {1}, made.file(document)))), "wrong (stray write)")
  end)
end)

describe("what was not checked", function()
  it("is noted once for the rows that share it", function()
    local fields = {unchecked = {"its inputs are unknown"}}
    local document = made.sweep {made.row({x = 1}, 1, fields), made.row({x = 2}, 2, fields)}
    local note = "not checked: x=1 and 1 more: its inputs are unknown"
    contains(report.text(document), "\n" .. note)
    contains(written(document, "a.md"), "- " .. note)
    assert(written(document, "a.html"):find("<h3>Not checked</h3>.*its inputs are unknown.*2 rows"))
  end)

  it("must be a list of texts in a file", function()
    local document = made.sweep {made.row({x = 1}, 1, {unchecked = "all"})}
    gpu.assert_error(function() written(document, "a.md") end, "rows[0].unchecked must be a list")
  end)
end)
