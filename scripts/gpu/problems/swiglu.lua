--- The gated activation SwiGLU, for each element: y = gate / (1 + exp(-gate)) * up.
---
---     gate[n], up[n], y[n]
local common = require "gpu.catalogue.common"

local function swiglu(d)
  return {y = common.wide(d.gate):silu() * common.wide(d.up)}
end

return gpu.problem {
  name = "swiglu",
  sizes = {n = {1, 1 << 21}},
  problems = {{n = 1 << 25}},
  signature = {"gate", "up", "y", "n"},
  setup = function(p, draw) return {gate = draw {p.n}, up = draw {p.n}, y = common.empty(p, {p.n})} end,
  reference = swiglu,
  baseline = common.baseline(swiglu),
  baseline_name = "tensor ops",
  bytes = function(p) return 3 * p.n * common.size(p) end,
}
