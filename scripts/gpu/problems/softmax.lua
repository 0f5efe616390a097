--- Softmax along each row: y[i][j] is exp(x[i][j]) divided by the sum of the row's exps. Large values must
--- not overflow.
---
---     x[rows][cols], y[rows][cols]
local common = require "gpu.catalogue.common"

return gpu.problem {
  name = "softmax",
  sizes = {rows = {1, 8192}, cols = {1, 50257}},
  problems = {{rows = 8192, cols = 4096}, {rows = 512, cols = 50257}},
  signature = {"x", "y", "rows", "cols"},
  setup = function(p, draw) return {x = draw {p.rows, p.cols}, y = common.empty(p, {p.rows, p.cols})} end,
  reference = function(d) return {y = d.x:softmax(2)} end,
  baseline = function(d) d.x:softmax(2, {out = d.y}) end,
  baseline_name = "built-in",
  bytes = function(p) return 2 * p.rows * p.cols * common.size(p) end,
}
