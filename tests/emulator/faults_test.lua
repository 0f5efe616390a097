-- The emulator names each planted fault with its kind and its lines, and passes the kernel without it.
local faults = require "emulator.faults"
local status = require "gpu.status"
local support = require "support"

before_each(support.needs_compiler)

for _, fault in ipairs(faults) do
  it(fault.name, function()
    fault.run(false, "cpu")
    local ran, message = pcall(fault.run, true, "cpu")
    assert(not ran, "the fault was missed")
    assert(status.of_error(message) == fault.kind, message)
    for _, line in ipairs(fault.lines) do
      assert(message:find(("faults%%.cu:%d%%f[%%D]"):format(line)),
        ("line %d is not in: %s"):format(line, message))
    end
  end)
end
