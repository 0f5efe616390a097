--- The inclusive prefix sums of a vector: y[i] = x[0] + ... + x[i].
---
---     x[n], y[n]
local common = require "gpu.catalogue.common"

return gpu.problem {
  name = "scan",
  sizes = {n = {1, 1 << 21}},
  problems = {{n = 1 << 25}},
  signature = {"x", "y", "n"},
  setup = function(p, draw) return {x = draw {p.n}, y = common.empty(p, {p.n})} end,
  reference = function(d) return {y = d.x:cumsum()} end,
  baseline = function(d) d.x:cumsum {out = d.y} end,
  baseline_name = "built-in",
  bytes = function(p) return 2 * p.n * common.size(p) end,
}
