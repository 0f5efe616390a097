--- Transposes a matrix: y[j][i] = x[i][j].
---
---     x[rows][cols], y[cols][rows]
local common = require "gpu.catalogue.common"

return gpu.problem {
  name = "transpose",
  sizes = {rows = {1, 8192}, cols = {1, 8192}},
  problems = {{rows = 8192, cols = 4096}},
  signature = {"x", "y", "rows", "cols"},
  setup = function(p, draw) return {x = draw {p.rows, p.cols}, y = common.empty(p, {p.cols, p.rows})} end,
  reference = function(d) return {y = d.x:t()} end,
  baseline = function(d) d.y:copy(d.x:t()) end,
  baseline_name = "built-in",
  bytes = function(p) return 2 * p.rows * p.cols * common.size(p) end,
}
