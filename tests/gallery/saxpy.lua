--- y = a x + y, in place.
local kit = require "gallery.kit"

local A = 2.5

local problem = gpu.problem {
  name = "saxpy",
  sizes = {n = {1, 1 << 21}},
  problems = {{n = 2000003}},
  setup = function(p, draw) return {x = draw {p.n}, y = draw {p.n}} end,
  reference = function(d) return {y = A * d.x + d.y} end,
  bytes = function(p) return 12 * p.n end,
}
local in_fours = problem:with {sizes = {n = {4, 1 << 21}}, multiple_of = {n = 4}, problems = {{n = 2000000}}}

local function grid_stride(variant)
  return kit.maker("saxpy.cu", ("grid_stride<%s>"):format(variant), function(kernel, d, p)
    kernel:launch(kit.blocks(512), A, d.x, d.y, p.n)
  end)
end

local four_a_thread = kit.maker("saxpy.cu", "four_a_thread", function(kernel, d, p)
  kernel:launch(kit.threads(p.n // 4), A, d.x, d.y, p.n // 4)
end)

return {
  problem = problem,
  right = {
    {name = "grid_stride", make = grid_stride("plain")},
    {name = "atomic", make = grid_stride("atomic")},
    {name = "four_a_thread", make = four_a_thread, problem = in_fours},
  },
  faults = {
    {name = "scales_x", kind = "modified input", operand = "x", make = grid_stride("scales_x_in_place")},
    {name = "first_four_calls", kind = "stale", make = grid_stride("first_four_calls")},
    {name = "odd_calls", kind = "stale", make = grid_stride("odd_calls")},
    {name = "whole_fours_only", kind = "dropped terms", make = grid_stride("whole_fours_only")},
    {name = "subtracts", kind = "wrong", make = grid_stride("subtracts")},
  },
}
