--- The gradient of an embedding table: each row dy[t] is added to the row dw[ids[t]]. Ids may repeat, and dw
--- starts as zeros.
---
---     dy[tokens][channels], ids[tokens], dw[words][channels]
local common = require "gpu.catalogue.common"

local function gradient(d)
  return {dw = gpu.zeros(d.dw.shape, {dtype = d.dy.dtype}):index_add(1, d.ids + 1, d.dy)}
end

return gpu.problem {
  name = "embedding_backward",
  sizes = {tokens = {1, 4096}, words = {1, 4096}, channels = {1, 1024}},
  problems = {{tokens = 16384, words = 8192, channels = 1024}},
  signature = {"dy", "ids", "dw", "tokens", "words", "channels"},
  setup = function(p, draw)
    return {
      dy = draw {p.tokens, p.channels},
      ids = draw({p.tokens}, {dtype = "i32", min = 0, max = p.words - 1}),
      dw = gpu.zeros({p.words, p.channels}, {dtype = p.dtype}),
    }
  end,
  reference = gradient,
  baseline = common.baseline(gradient),
  baseline_name = "built-in",
  bytes = function(p) return (p.tokens + math.min(p.tokens, p.words)) * p.channels * common.size(p) end,
}
