--- RMS norm along each row: y = x / sqrt(mean(x * x) + 1e-5) * w.
---
---     x[rows][cols], w[cols], y[rows][cols]
local common = require "gpu.catalogue.common"

return gpu.problem {
  name = "rms_norm",
  sizes = {rows = {1, 8192}, cols = {1, 16384}},
  problems = {{rows = 8192, cols = 4096}},
  signature = {"x", "w", "y", "rows", "cols"},
  setup = function(p, draw)
    return {x = draw {p.rows, p.cols}, w = draw {p.cols}, y = common.empty(p, {p.rows, p.cols})}
  end,
  reference = function(d) return {y = d.x:rms_norm(d.w)} end,
  baseline = function(d) d.x:rms_norm(d.w, {out = d.y}) end,
  baseline_name = "built-in",
  bytes = function(p) return (2 * p.rows + 1) * p.cols * common.size(p) end,
}
