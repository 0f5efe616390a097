local support = require "support"
local system = require "gpu.system"

describe("the compile cache", function()
  before_each(support.needs_compiler)

  local SCRIPT = "io.write(gpu.plan(function() gpu.ones {4} end)[1].registers)"

  local function registers(home)
    local result = support.gpulua({"--device", "cpu", "-e", SCRIPT}, {env = {XDG_CACHE_HOME = home}})
    return tonumber(support.output_of(result))
  end

  it("is filled on first use, and a damaged entry is compiled again", function()
    local home = support.folder() .. "/caché with spaces"
    local want, folder = registers(home), home .. "/gpulua/kernels"
    local entry
    for _, name in ipairs(assert(system.list(folder))) do
      entry = name:match("^%x+$") and folder .. "/" .. name or entry
    end
    local whole = support.read(entry)
    for _, damaged in ipairs {"", whole:sub(1, -2), whole:sub(1, 500) .. ("x"):rep(#whole - 500)} do
      assert(system.write_file(entry, damaged))
      support.assert_equal(registers(home), want)
      assert(support.read(entry) ~= damaged)
    end
  end)

  it("is done without when it cannot be written", function()
    assert(registers(support.file("not a folder", "")) > 0)
  end)
end)
