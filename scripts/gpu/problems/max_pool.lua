--- Max pooling with 3 x 3 windows, a stride of 2 and no padding: y[p][i][j] is the greatest of
--- x[p][2 * i + r][2 * j + s], for r and s from 0 to 2.
---
---     x[planes][height][width], y[planes][(height - 1) / 2][(width - 1) / 2]
local common = require "gpu.catalogue.common"

local function pool(d)
  return {y = d.x:unfold(2, 3, 2):unfold(3, 3, 2):max {dim = {4, 5}}}
end

return gpu.problem {
  name = "max_pool",
  sizes = {planes = {1, 64}, height = {3, 256}, width = {3, 256}},
  problems = {{planes = 2048, height = 113, width = 113}},
  signature = {"x", "y", "planes", "height", "width"},
  setup = function(p, draw)
    local pooled = {p.planes, (p.height - 1) // 2, (p.width - 1) // 2}
    return {x = draw {p.planes, p.height, p.width}, y = common.empty(p, pooled)}
  end,
  reference = pool,
  baseline = common.baseline(pool),
  baseline_name = "tensor ops",
  bytes = function(p)
    return p.planes * (p.height * p.width + ((p.height - 1) // 2) * ((p.width - 1) // 2)) * common.size(p)
  end,
}
