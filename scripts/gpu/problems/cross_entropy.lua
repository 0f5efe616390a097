--- The cross-entropy loss of each row: losses[i] = log(the sum of the row's exps) - logits[i][labels[i]].
--- Large values must not overflow.
---
---     logits[rows][classes], labels[rows], losses[rows]
local common = require "gpu.catalogue.common"

local function labelled(t, labels)
  return t:gather(2, labels:unsqueeze(2) + 1):squeeze(2)
end

local function losses(d)
  return d.logits:logsumexp(2) - labelled(d.logits, d.labels)
end

return gpu.problem {
  name = "cross_entropy",
  sizes = {rows = {1, 8192}, classes = {1, 50257}},
  problems = {{rows = 512, classes = 50257}},
  signature = {"logits", "labels", "losses", "rows", "classes"},
  setup = function(p, draw)
    return {
      logits = draw {p.rows, p.classes},
      labels = draw({p.rows}, {dtype = "i32", min = 0, max = p.classes - 1}),
      losses = common.empty(p, {p.rows}),
    }
  end,
  reference = function(d) return {losses = losses(d)} end,
  baseline = function(d, p) -- in 16 bits, logsumexp would be rounded before the subtraction
    d.losses = common.size(p) > 2 and losses(d) or -labelled(d.logits:log_softmax(2), d.labels)
  end,
  baseline_name = "tensor ops",
  bytes = function(p) return p.rows * p.classes * common.size(p) end,
}
