--- Attention, for each head: o = softmax(q * transpose(k) / sqrt(channels)) * v, with the softmax along each
--- row.
---
---     q[heads][length][channels], k[heads][length][channels], v[heads][length][channels],
---     o[heads][length][channels]
local common = require "gpu.catalogue.common"

return gpu.problem {
  name = "attention",
  sizes = {heads = {1, 4}, length = {1, 1024}, channels = {64, 128}},
  multiple_of = {channels = 64},
  problems = {{heads = 16, length = 2048, channels = 128}},
  signature = {"q", "k", "v", "o", "heads", "length", "channels"},
  setup = function(p, draw)
    local shape = {p.heads, p.length, p.channels}
    return {q = draw(shape), k = draw(shape), v = draw(shape), o = common.empty(p, shape)}
  end,
  reference = function(d) return {o = common.attention(d, false)} end,
  baseline = function(d, p) d.o = common.fastest_attention(d, p, false) end,
  baseline_name = "built-in",
  flops = function(p) return 4 * p.heads * p.length * p.length * p.channels end,
}
