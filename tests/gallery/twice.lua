--- y = 2 x, on tensors so small that an overrun would land on their neighbours.
local kit = require "gallery.kit"

local problem = gpu.problem {
  name = "twice",
  sizes = {n = {1, 4096}},
  problems = {{n = 1000}},
  setup = function(p, draw) return {x = draw {p.n}, y = gpu.empty {p.n}} end,
  reference = function(d) return {y = 2 * d.x} end,
}

local function twice(tests_bounds, block)
  return kit.maker("twice.cu", ("twice<%s>"):format(tests_bounds), function(kernel, d, p)
    kernel:launch({grid = kit.pieces(p.n, block), block = block}, d.x, d.y, p.n)
  end)
end

return {
  problem = problem,
  right = {
    {name = "tests_bounds", make = twice(true, 768)},
  },
  faults = {
    {name = "overruns_in_768s", kind = "stray write", emulated = "stray read", operand = "y",
      make = twice(false, 768)},
    {name = "overruns_in_1024s", kind = "stray write", emulated = "stray read", operand = "y",
      make = twice(false, 1024)},
  },
}
