-- gpulua: alone
-- No work of a host function escapes its time, whichever stream or thread it uses.
local support = require "support"

support.needs_gpu()
before_each(support.needs_nvcc)

local KERNEL_SECONDS = 500e-6
local TIMED = {"plain", "synchronised", "with_workspace", "after_a_wait", "on_a_kept_stream",
  "on_a_new_stream", "on_a_joined_thread"}

local names = {"after_returning", "join_straggler", table.unpack(TIMED)}
local functions = {}

before_each(function()
  if not next(functions) then
    local file = support.root .. "/tests/timing/escapes.cu"
    for i, fn in ipairs {gpu.host_function {file = file, name = names}} do
      functions[names[i]] = function() fn() end
    end
  end
end)

for _, name in ipairs(TIMED) do
  it(name .. " is timed whole, and its kernel is listed", function()
    local result = gpu.bench(functions[name], {kernels = true, max_samples = 10})
    assert(result.min >= 0.99 * KERNEL_SECONDS, tostring(result))
    assert(#result.kernels == 1 and result.kernels[1].name == "idle", tostring(result))
    assert(result.synchronised == (name == "after_a_wait") and not result.gate_timed_out, tostring(result))
  end)
end

it("a launch from a thread after the return is refused, and costs a rival nothing", function()
  local race = gpu.race {late = functions.after_returning, plain = functions.plain}
  functions.join_straggler()
  assert(race.plain.status == "ok" and not race.late.median, tostring(race))
  support.assert_contains(race.late.message, "after the call had returned")
end)
