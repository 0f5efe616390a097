--- Counts how often each of the values 0 to bins - 1 occurs in x. The counts start as zeros.
---
---     x[n], counts[bins]
local common = require "gpu.catalogue.common"

local function count(d, p)
  return {counts = (common.cast(d.x, "i32") + 1):bincount(p.bins)}
end

return gpu.problem {
  name = "histogram",
  dtype = "i32",
  sizes = {n = {1, 1 << 20}, bins = {1, 256}},
  problems = {{n = 1 << 24, bins = 256}},
  signature = {"x", "counts", "n", "bins"},
  setup = function(p, draw)
    return {x = draw({p.n}, {min = 0, max = p.bins - 1}), counts = gpu.zeros({p.bins}, {dtype = "i32"})}
  end,
  reference = count,
  baseline = common.baseline(count),
  baseline_name = "tensor ops",
  bytes = function(p) return p.n * common.size(p) end,
}
