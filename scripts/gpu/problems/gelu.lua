--- GELU of each element: y = x / 2 * (1 + erf(x / sqrt(2))). The approximation with tanh is too rough.
---
---     x[n], y[n]
local common = require "gpu.catalogue.common"

return gpu.problem {
  name = "gelu",
  sizes = {n = {1, 1 << 21}},
  problems = {{n = 1 << 25}},
  signature = {"x", "y", "n"},
  setup = function(p, draw) return {x = draw {p.n}, y = common.empty(p, {p.n})} end,
  reference = function(d) return {y = d.x:gelu()} end,
  baseline = function(d) d.y = d.x:gelu() end,
  baseline_name = "built-in",
  bytes = function(p) return 2 * p.n * common.size(p) end,
}
