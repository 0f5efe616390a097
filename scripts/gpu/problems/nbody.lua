--- The accelerations of n bodies under gravity. That of body i is the sum over j of
--- masses[j] * r / (|r|^2 + 0.01)^1.5, where r is positions[j] - positions[i].
---
---     positions[n][3], masses[n], accelerations[n][3]
local common = require "gpu.catalogue.common"

local PAIRS_AT_ONCE = 1 << 23 -- which limits the memory

local function accelerations(d, p)
  local positions, masses = common.wide(d.positions):t():contiguous(), common.wide(d.masses)
  local step, parts = math.max(PAIRS_AT_ONCE // p.n, 1), {}
  for first = 1, p.n, step do
    local own = positions:narrow(2, first, math.min(step, p.n - first + 1))
    local r = positions:unsqueeze(2) - own:unsqueeze(3)
    local inverse = ((r * r):sum(1) + 0.01):rsqrt()
    parts[#parts + 1] = (r * (masses * inverse * inverse * inverse)):sum(3):t()
  end
  return {accelerations = gpu.cat(parts)}
end

return gpu.problem {
  name = "nbody",
  sizes = {n = {1, 1100}},
  problems = {{n = 8192}},
  signature = {"positions", "masses", "accelerations", "n"},
  setup = function(p, draw)
    local shape = {p.n, 3}
    return {positions = draw(shape), masses = draw({p.n}, {min = 0}), accelerations = common.empty(p, shape)}
  end,
  reference = accelerations,
  baseline = common.baseline(accelerations),
  baseline_name = "tensor ops",
  flops = function(p) return 20 * p.n * p.n end, -- for each pair, by custom
}
