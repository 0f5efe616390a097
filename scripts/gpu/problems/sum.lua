--- Adds up the elements of a vector, in any order.
---
---     x[n], total[1]
local common = require "gpu.catalogue.common"

local function sum(d)
  return {total = d.x:sum {dim = 1, keepdim = true}}
end

return gpu.problem {
  name = "sum",
  sizes = {n = {1, 1 << 21}},
  problems = {{n = 1 << 25}},
  signature = {"x", "total", "n"},
  setup = function(p, draw) return {x = draw {p.n}, total = common.empty(p, {1})} end,
  reference = sum,
  baseline = common.baseline(sum),
  baseline_name = "built-in",
  bytes = function(p) return p.n * common.size(p) end,
}
