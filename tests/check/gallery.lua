--- Holds a report of gpu.conformance to what it must say.
local support = require "support"

local gallery = {}

--- Fails unless conformance fails as `want` says: {kind =, says =} and any other fields of the report.
function gallery.expect(op, fn, opts, want)
  local ok, report = gpu.conformance(op, fn, opts)
  assert(not ok and not report.ok, "the fault was missed")
  for field, value in pairs(want) do
    local right = field == "says" and tostring(report):find(value, 1, true)
      or pcall(support.assert_equal, report[field], value)
    assert(right, ("wrong '%s' in:\n%s"):format(field, report))
  end
  return report
end

return gallery
