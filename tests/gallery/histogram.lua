--- A histogram of integers, into zeros.
local kit = require "gallery.kit"

local problem = gpu.problem {
  name = "histogram",
  dtype = "i32",
  sizes = {n = {1, 65536}, bins = {2, 64}},
  problems = {{n = 65000, bins = 60}},
  setup = function(p, draw)
    return {x = draw({p.n}, {min = 0, max = p.bins - 1}), counts = gpu.zeros({p.bins}, {dtype = "i32"})}
  end,
  reference = function(d, p)
    local values = gpu.arange(0, p.bins - 1, {dtype = "i32"}):view {p.bins, 1}
    return {counts = d.x:eq(values):sum(2):to("i32")}
  end,
}
local crowded = problem:with {sizes = {n = {32768, 65536}, bins = {32, 64}}}

local function counting(name, per_block)
  return kit.maker("histogram.cu", name, function(kernel, d, p)
    kernel:launch(kit.blocks(per_block and kit.pieces(p.n, per_block) or p.bins), d.x, d.counts, p.n, p.bins)
  end)
end

local function launched_twice()
  local once = counting("in_shared<none>", 4096)()
  return function(d, p)
    once(d, p)
    once(d, p)
  end
end

return {
  problem = problem,
  right = {
    {name = "in_shared", make = counting("in_shared<none>", 4096)},
    {name = "in_global", make = counting("in_global<none>", 256)},
    {name = "block_a_bin", make = counting("block_a_bin")},
  },
  faults = {
    {name = "marks_input", kind = "modified input", operand = "x",
      make = counting("in_global<marks_input>", 256)},
    {name = "not_atomic", kind = "race", make = counting("in_global<not_atomic>", 1024), problem = crowded},
    {name = "launched_twice", kind = "scaled", make = launched_twice},
    {name = "next_bin", kind = "wrong", make = counting("in_global<next_bin>", 256)},
    {name = "byte_counters", kind = "wrong", awkward = true,
      make = counting("in_shared<byte_counters>", 4096)},
  },
}
