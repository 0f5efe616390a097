--- The gradients of layer_norm's x, w and b, given that of its y. With r = 1 / sqrt(variance + 1e-5),
--- z = (x - mean) * r and g = dy * w in each row, dx = r * (g - mean(g) - z * mean(g * z)), while dw and db
--- are the sums of dy * z and of dy down each column.
---
---     dy[rows][cols], x[rows][cols], w[cols], dx[rows][cols], dw[cols], db[cols]
local common = require "gpu.catalogue.common"

local ROW = {dim = 2, keepdim = true}

local function gradients(d)
  local dy, x = common.wide(d.dy), common.wide(d.x)
  local centred = x - x:mean(ROW)
  local r = ((centred * centred):mean(ROW) + 1e-5):rsqrt()
  local z, g = centred * r, dy * common.wide(d.w)
  return {dx = r * (g - g:mean(ROW) - z * (g * z):mean(ROW)), dw = (dy * z):sum(1), db = dy:sum(1)}
end

return gpu.problem {
  name = "layer_norm_backward",
  sizes = {rows = {1, 4096}, cols = {1, 16384}},
  problems = {{rows = 4096, cols = 4096}},
  signature = {"dy", "x", "w", "dx", "dw", "db", "rows", "cols"},
  setup = function(p, draw)
    local matrix, row = {p.rows, p.cols}, {p.cols}
    return {
      dy = draw(matrix), x = draw(matrix), w = draw(row),
      dx = common.empty(p, matrix), dw = common.empty(p, row), db = common.empty(p, row),
    }
  end,
  reference = gradients,
  baseline = common.baseline(gradients),
  baseline_name = "tensor ops",
  bytes = function(p) return 3 * (p.rows + 1) * p.cols * common.size(p) end,
}
