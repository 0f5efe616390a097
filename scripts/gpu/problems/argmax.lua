--- Finds the index of a vector's greatest element. Of several equal ones, it is the first.
---
---     x[n], index[1]
local common = require "gpu.catalogue.common"

return gpu.problem {
  name = "argmax",
  sizes = {n = {1, 1 << 21}},
  problems = {{n = 1 << 25}},
  signature = {"x", "index", "n"},
  setup = function(p, draw) return {x = draw {p.n}, index = gpu.empty({1}, {dtype = "i32"})} end,
  reference = function(d, p) -- the bound of `argmax` would let any of the equal elements pass
    local indices = gpu.arange(0, p.n - 1, {dtype = "i32"})
    return {index = gpu.where(d.x:eq(d.x:max()), indices, p.n):min {dim = 1, keepdim = true}}
  end,
  baseline = function(d) d.index:copy(d.x:argmax() - 1) end,
  baseline_name = "built-in",
  bytes = function(p) return p.n * common.size(p) end,
}
