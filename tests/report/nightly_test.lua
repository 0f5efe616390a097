local support = require "support"
local system = require "gpu.system"

local SOURCE = support.read(support.root .. "/examples/nightly.lua")

--- Runs the example, or an edit of it, in a folder. The threshold is out of reach of a busy machine.
local function night(folder, source, ...)
  assert(system.write_file(folder .. "/nightly.lua", source))
  return support.gpulua({"--device", "cpu", "nightly.lua", "--threshold=1e5", "--passes=1", ...},
    {cwd = folder})
end

describe("the nightly example", function()
  it("fails on a slowdown, and passes once that is accepted", function()
    local folder = support.folder()
    support.assert_contains(night(folder, SOURCE).stdout, "later runs will be compared")
    local accepted = support.read(folder .. "/accepted.1.json"):gsub('"median":.-%]',
      '"median":1e-12,"median_interval":[1e-12,1e-12]')
    assert(system.write_file(folder .. "/accepted.1.json", accepted))
    local slow = night(folder, SOURCE)
    assert(slow.code == 1 and slow.stdout:find("FAIL: 3 slower"), slow.stdout)
    assert(night(folder, SOURCE, "--accept", "--passes=2").code == 0)
    local again = night(folder, SOURCE, "--passes=2")
    assert(again.code == 0 and again.stdout:find("ok: 3 same.*the fastest of up to 2 runs"), again.stdout)
  end)

  it("fails on a wrong result, accepts nothing, and leaves a page that shows it", function()
    local folder = support.folder()
    local wrong = night(folder, (SOURCE:gsub("out = d.c,", "%0 alpha = 2,")), "--accept")
    assert(wrong.code == 1 and wrong.stderr:find("2 of 2 rows failed"), wrong.stderr)
    support.assert_equal(system.list(folder), {"nightly.lua", "tonight.html"})
    support.assert_contains(support.read(folder .. "/tonight.html"), "2 wrong")
  end)
end)
