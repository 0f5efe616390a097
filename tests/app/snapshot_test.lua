local support = require "support"
local system = require "gpu.system"

local contains, equal = support.assert_contains, support.assert_equal

--- Makes `body` the one test of a file in the folder, which must exit with `code`. Returns the output.
local function run(folder, code, body, ...)
  assert(system.write_file(folder .. "/a_test.lua", ("it('snaps', function() %s end)"):format(body)))
  local result = support.gpulua({"test", "--device", "cpu", folder, ...})
  assert(result.code == code, result.stdout .. result.stderr)
  return result.stdout
end

describe("gpu.snapshot", function()
  it("fails until --update has stored it, and then on any change beyond the tolerance", function()
    local folder, first = support.folder(), "gpu.snapshot('x', gpu.tensor {1, 2, 0 / 0})"
    contains(run(folder, 1, first), "store it with `gpulua test --update`")
    equal(system.list(folder), {"a_test.lua"})
    contains(run(folder, 0, first, "--update"), "wrote " .. folder .. "/snapshots/a_test/x.safetensors")
    run(folder, 0, first .. "gpu.snapshot('x', gpu.tensor {1, 2.1, 0 / 0}, {atol = 0.2})")
    run(folder, 1, "gpu.snapshot('x', gpu.tensor {1, 2.000001, 0 / 0}, {rtol = 0})")
    contains(run(folder, 1, "gpu.snapshot('x', gpu.tensor {1, 3, 0 / 0})"), "test.lua:1: snapshot 'x': 1 of")
    contains(run(folder, 1, "gpu.snapshot('x', gpu.ones {3}:to 'f64')"), "is f64 3 and the snapshot is f32 3")
  end)

  it("is rewritten by --update only if it differs or is damaged", function()
    local folder = support.folder()
    local path = folder .. "/snapshots/a_test/x.safetensors"
    run(folder, 0, "gpu.snapshot('x', gpu.tensor(2))", "--update")
    run(folder, 0, "gpu.snapshot('x', gpu.tensor(2.000001))", "--update")
    equal(gpu.load(path).value:item(), 2)
    run(folder, 0, "gpu.snapshot('x', gpu.full({2}, 2))", "--update")
    equal(gpu.load(path).value:totable(), {2, 2})
    assert(system.write_file(path, "damaged"))
    contains(run(folder, 1, "gpu.snapshot('x', gpu.ones {1})"), path)
    run(folder, 0, "gpu.snapshot('x', gpu.ones {1})", "--update")
  end)

  it("holds a second use of a name to the first, even while updating", function()
    local body = "gpu.snapshot('x', gpu.ones {2}) gpu.snapshot('x', gpu.zeros {2})"
    contains(run(support.folder(), 1, body, "--update"), "which this run has already matched")
  end)

  it("takes every dtype, a view and any name", function()
    local folder = support.folder()
    local body = [[
      for _, dtype in ipairs(gpu.dtypes) do
        gpu.snapshot("../été " .. dtype, gpu.tensor {{1, 0, 3}, {4, 5, 6}}:to(dtype):t())
      end]]
    run(folder, 0, body, "--update")
    run(folder, 0, body)
    local names = assert(system.list(folder .. "/snapshots/a_test"))
    equal({#names, names[1]}, {#gpu.dtypes, "..%2Fété%20bf16.safetensors"})
  end)

  it("needs a test file and a tensor", function()
    local outside = support.gpulua {"--device=cpu", "-e", "gpu.snapshot('x', gpu.ones {1})"}
    contains(outside.stderr, "only in a file that `gpulua test` runs")
    gpu.assert_error(function() gpu.snapshot("x", {1}) end, "must be a tensor")
  end)
end)
