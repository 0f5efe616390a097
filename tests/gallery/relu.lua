--- ReLU. A kernel that writes only the positive elements is right if, and only if, setup gives it zeros.
local kit = require "gallery.kit"

local problem = gpu.problem {
  name = "relu",
  sizes = {n = {1, 1 << 21}},
  problems = {{n = 2000008}},
  setup = function(p, draw) return {x = draw {p.n}, y = gpu.empty {p.n}} end,
  reference = function(d) return {y = d.x:maximum(0)} end,
}
local into_zeros = problem:with {setup = function(p, draw) return {x = draw {p.n}, y = gpu.zeros {p.n}} end}

local function relu(variant)
  return kit.maker("relu.cu", ("relu<%s>"):format(variant), function(kernel, d, p)
    kernel:launch(kit.threads(p.n), d.x, d.y, p.n)
  end)
end

return {
  problem = problem,
  right = {
    {name = "plain", make = relu("plain")},
    {name = "sign_mask", make = relu("sign_mask")},
    {name = "positives_into_zeros", make = relu("positives_only"), problem = into_zeros},
  },
  faults = {
    {name = "prefetches_next", kind = "stray read", operand = "x", make = relu("prefetches_next")},
    {name = "positives_only", kind = "unwritten", make = relu("positives_only")},
    {name = "copies", kind = "wrong", make = relu("copies")},
  },
}
