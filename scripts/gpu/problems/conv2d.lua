--- A convolution layer with 3 x 3 filters: y[n][f][i][j] is the sum over c, r and s of
--- w[f][c][r][s] * x[n][c][i + r - 1][j + s - 1]. Elements outside the image count as 0.
---
---     x[batch][channels][height][width], w[filters][channels][3][3], y[batch][filters][height][width]
local common = require "gpu.catalogue.common"

return gpu.problem {
  name = "conv2d",
  sizes = {batch = {1, 32}, channels = {1, 128}, height = {1, 128}, width = {1, 128}, filters = {1, 128}},
  problems = {{batch = 32, channels = 64, height = 56, width = 56, filters = 64}},
  signature = {"x", "w", "y", "batch", "channels", "height", "width", "filters"},
  setup = function(p, draw)
    return {
      x = draw {p.batch, p.channels, p.height, p.width},
      w = draw {p.filters, p.channels, 3, 3},
      y = common.empty(p, {p.batch, p.filters, p.height, p.width}),
    }
  end,
  reference = function(d) return {y = gpu.conv2d(d.x, d.w, {padding = 1})} end,
  baseline = function(d) gpu.conv2d(d.x, d.w, {padding = 1, out = d.y}) end,
  baseline_name = "built-in",
  flops = function(p) return 2 * 9 * p.batch * p.channels * p.height * p.width * p.filters end,
}
