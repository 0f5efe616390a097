--- Attention in which query i sees only the keys 0 to i. For each head, o is
--- softmax(q * transpose(k) / sqrt(channels)) * v, with the softmax over those keys.
---
---     q[heads][length][channels], k[heads][length][channels], v[heads][length][channels],
---     o[heads][length][channels]
local common = require "gpu.catalogue.common"

return gpu.problems.attention:with {
  name = "causal_attention",
  reference = function(d) return {o = common.attention(d, true)} end,
  baseline = function(d, p) d.o = common.fastest_attention(d, p, true) end,
  flops = function(p) return 2 * p.heads * p.length * (p.length + 1) * p.channels end,
}
