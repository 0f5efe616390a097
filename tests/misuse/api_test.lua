local support = require "support"

-- On the CPU wherever the suite runs: a GPU would compile a kernel for nearly every call.
describe("every public function", function()
  it("meets wrong arguments with an error that names it, and keeps no memory", function()
    local result = support.gpulua({"--device", "cpu", support.root .. "/tests/misuse/fuzz.lua"},
      {env = {XDG_CACHE_HOME = support.folder()}})
    assert(result.code == 0, result.stderr)
  end)
end)
