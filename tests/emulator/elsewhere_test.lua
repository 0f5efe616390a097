-- The tests of launches, and the examples that have kernels of their own, on the emulator.
local support = require "support"

before_each(support.needs_compiler)

local function on_emulator(...)
  return support.output_of(support.gpulua({"--device", "emu:sm_90a", ...}, {cwd = support.folder()}))
end

it("the tests of launches pass", function()
  assert(on_emulator("test", support.root .. "/tests/kernel/launch_test.lua"):find("\n1%d passed, 0 failed"))
end)

for _, example in ipairs {{"saxpy"}, {"own_gemm", "--n", "64"}, {"own_softmax"}, {"whole_program"},
  {"tune_tiles", "--n", "32", "--seconds", "1"}} do
  it("the example " .. example[1] .. " runs", function()
    local path = ("%s/examples/%s.lua"):format(support.root, example[1])
    support.assert_contains(on_emulator(path, table.unpack(example, 2)), "nothing was timed, checked")
  end)
end
