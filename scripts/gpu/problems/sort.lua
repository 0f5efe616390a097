--- Sorts a vector into ascending order.
---
---     x[n], y[n]
local common = require "gpu.catalogue.common"

return gpu.problem {
  name = "sort",
  sizes = {n = {1, 1 << 21}},
  problems = {{n = 1 << 24}},
  signature = {"x", "y", "n"},
  setup = function(p, draw) return {x = draw {p.n}, y = common.empty(p, {p.n})} end,
  reference = function(d) return {y = d.x:sort()} end,
  baseline = function(d) d.y = d.x:sort() end,
  baseline_name = "built-in",
  bytes = function(p) return 2 * p.n * common.size(p) end,
}
