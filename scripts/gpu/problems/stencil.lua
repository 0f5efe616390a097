--- The five-point Laplacian of a grid: y[i][j] is the sum of the four neighbours of x[i][j], minus
--- 4 * x[i][j]. Elements outside the grid count as 0.
---
---     x[rows][cols], y[rows][cols]
local common = require "gpu.catalogue.common"

local function image(t)
  return t:view {1, 1, table.unpack(t.shape)}
end

return gpu.problem {
  name = "stencil",
  sizes = {rows = {1, 8192}, cols = {1, 8192}},
  problems = {{rows = 8192, cols = 4096}},
  signature = {"x", "y", "rows", "cols"},
  setup = function(p, draw)
    local filter = gpu.tensor({{0, 1, 0}, {1, -4, 1}, {0, 1, 0}}, {dtype = p.dtype})
    return {x = draw {p.rows, p.cols}, y = common.empty(p, {p.rows, p.cols}), filter = filter}
  end,
  reference = function(d) return {y = gpu.conv2d(image(d.x), image(d.filter), {padding = 1})[{1, 1}]} end,
  baseline = function(d) gpu.conv2d(image(d.x), image(d.filter), {padding = 1, out = image(d.y)}) end,
  baseline_name = "built-in",
  bytes = function(p) return 2 * p.rows * p.cols * common.size(p) end,
}
