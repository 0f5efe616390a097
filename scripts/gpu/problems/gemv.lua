--- The product of a matrix and a vector: y[i] is the sum of a[i][j] * x[j] over j.
---
---     a[m][n], x[n], y[m]
local common = require "gpu.catalogue.common"

return gpu.problem {
  name = "gemv",
  sizes = {m = {1, 8192}, n = {1, 8192}},
  problems = {{m = 8192, n = 8192}},
  signature = {"a", "x", "y", "m", "n"},
  setup = function(p, draw) return {a = draw {p.m, p.n}, x = draw {p.n}, y = common.empty(p, {p.m})} end,
  reference = function(d) return {y = gpu.gemv(d.a, d.x)} end,
  baseline = function(d) gpu.gemv(d.a, d.x, {out = d.y}) end,
  baseline_name = "built-in",
  bytes = function(p) return (p.m * p.n + p.m + p.n) * common.size(p) end,
}
