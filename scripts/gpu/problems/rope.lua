--- Rotary position embedding (RoPE), which pairs channel i of each head with channel i + channels / 2. A pair
--- (a, b) of token t becomes (a * c - b * s, a * s + b * c), where c is cosines[t][i] and s is sines[t][i],
--- which may be any two numbers from -1 to 1.
---
---     x[tokens][heads][channels], cosines[tokens][channels / 2], sines[tokens][channels / 2],
---     y[tokens][heads][channels]
local common = require "gpu.catalogue.common"

local function rotate(d, p)
  local x, half = common.wide(d.x), p.channels // 2
  local a, b = x:narrow(3, 1, half), x:narrow(3, half + 1, half)
  local c, s = common.wide(d.cosines):unsqueeze(2), common.wide(d.sines):unsqueeze(2)
  return {y = gpu.cat({a * c - b * s, a * s + b * c}, 3)}
end

return gpu.problem {
  name = "rope",
  sizes = {tokens = {1, 1024}, heads = {1, 32}, channels = {2, 128}},
  multiple_of = {channels = 2},
  problems = {{tokens = 8192, heads = 32, channels = 128}},
  signature = {"x", "cosines", "sines", "y", "tokens", "heads", "channels"},
  setup = function(p, draw)
    return {
      x = draw {p.tokens, p.heads, p.channels},
      cosines = draw({p.tokens, p.channels // 2}, {min = -1, max = 1}),
      sines = draw({p.tokens, p.channels // 2}, {min = -1, max = 1}),
      y = common.empty(p, {p.tokens, p.heads, p.channels}),
    }
  end,
  reference = rotate,
  baseline = common.baseline(rotate),
  baseline_name = "tensor ops",
  bytes = function(p) return (2 * p.heads + 1) * p.tokens * p.channels * common.size(p) end,
}
