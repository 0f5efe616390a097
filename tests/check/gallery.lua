--- Runs the kernel of faults.cu through gpu.conformance, and holds each report to what it must say.
local support = require "support"
local tables = require "gpu.tables"

local gallery = {}

--- The kernel with one fault, as conformance takes it.
function gallery.kernel(fault, dtype)
  local name = ("gemm<%s, %s>"):format(fault, dtype == "f16" and "__half" or "float")
  local kernel = gpu.kernel {file = support.root .. "/tests/check/faults.cu", name = name}
  return function(a, b, c, opts)
    local m, n, k = c.shape[1], c.shape[2], a.shape[2]
    local grid = {(n + 15) // 16, (m + 15) // 16}
    kernel:launch({grid = grid, block = {16, 16}}, a, b, c, m, n, k, opts.alpha, opts.beta)
  end
end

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

local function small(sizes)
  return sizes.m * sizes.n * sizes.k <= 20000
end

--- Makes a test of each of a list of {fault, opts =, ...what the report must hold}. To save time it runs only
--- the small shapes, unless `large` is set.
function gallery.show(exhibits, common_opts)
  for _, exhibit in ipairs(exhibits) do
    local fault, opts = table.remove(exhibit), tables.merge(exhibit.opts or {}, common_opts)
    opts.where = not exhibit.large and small or nil
    exhibit.opts, exhibit.large = nil, nil
    it("catches " .. fault, function()
      gallery.expect("gemm", gallery.kernel(fault, opts.dtype), opts, exhibit)
    end)
  end
end

return gallery
