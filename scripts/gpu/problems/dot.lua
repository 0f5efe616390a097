--- The dot product of two vectors: the sum of x[i] * y[i], in any order.
---
---     x[n], y[n], total[1]
local common = require "gpu.catalogue.common"

return gpu.problem {
  name = "dot",
  sizes = {n = {1, 1 << 21}},
  problems = {{n = 1 << 25}},
  signature = {"x", "y", "total", "n"},
  setup = function(p, draw) return {x = draw {p.n}, y = draw {p.n}, total = common.empty(p, {1})} end,
  reference = function(d) return {total = (d.x * d.y):sum {dim = 1, keepdim = true}} end,
  baseline = function(d, p) gpu.gemv(d.x:view {1, p.n}, d.y, {out = d.total}) end,
  baseline_name = "built-in",
  bytes = function(p) return 2 * p.n * common.size(p) end,
}
