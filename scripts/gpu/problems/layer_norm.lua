--- Layer norm along each row: y = (x - mean) / sqrt(variance + 1e-5) * w + b. The mean and the variance are
--- the row's, and the variance divides by cols.
---
---     x[rows][cols], w[cols], b[cols], y[rows][cols]
local common = require "gpu.catalogue.common"

return gpu.problem {
  name = "layer_norm",
  sizes = {rows = {1, 8192}, cols = {1, 16384}},
  problems = {{rows = 8192, cols = 4096}},
  signature = {"x", "w", "b", "y", "rows", "cols"},
  setup = function(p, draw)
    local shape = {p.rows, p.cols}
    return {x = draw(shape), w = draw {p.cols}, b = draw {p.cols}, y = common.empty(p, shape)}
  end,
  reference = function(d) return {y = d.x:layer_norm(d.w, d.b)} end,
  baseline = function(d) d.x:layer_norm(d.w, d.b, {out = d.y}) end,
  baseline_name = "built-in",
  bytes = function(p) return 2 * (p.rows + 1) * p.cols * common.size(p) end,
}
