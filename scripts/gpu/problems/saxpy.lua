--- Adds a multiple of one vector to another, in place: y[i] = a * x[i] + y[i].
---
---     x[n], y[n]
local common = require "gpu.catalogue.common"

local function saxpy(d)
  return {y = d.a * common.wide(d.x) + common.wide(d.y)}
end

return gpu.problem {
  name = "saxpy",
  sizes = {n = {1, 1 << 21}},
  problems = {{n = 1 << 25}},
  signature = {"a", "x", "y", "n"},
  setup = function(p, draw) return {a = 2.5, x = draw {p.n}, y = draw {p.n}} end,
  reference = saxpy,
  baseline = common.baseline(saxpy),
  baseline_name = "tensor ops",
  bytes = function(p) return 3 * p.n * common.size(p) end,
}
