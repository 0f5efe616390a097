--- GELU, in its form with tanh.
local kit = require "gallery.kit"

local problem = gpu.problem {
  name = "gelu",
  sizes = {n = {1, 1 << 21}},
  problems = {{n = 2000003}},
  setup = function(p, draw) return {x = draw {p.n}, y = gpu.empty {p.n}} end,
  reference = function(d)
    local inner = math.sqrt(2 / math.pi) * (d.x + 0.044715 * d.x * d.x * d.x)
    return {y = 0.5 * d.x * (1 + inner:tanh())}
  end,
  bytes = function(p) return 8 * p.n end,
}

local function gelu(variant, options)
  return kit.maker("gelu.cu", ("gelu<%s>"):format(variant), function(kernel, d, p)
    kernel:launch(kit.threads(p.n), d.x, d.y, p.n)
  end, options)
end

--- A right candidate, which is called only if `works(number of the call)`.
local function counting_calls(works)
  return function()
    local right, calls = gelu("with_tanh")(), 0
    return function(d, p)
      calls = calls + 1
      if works(calls) then
        right(d, p)
      end
    end
  end
end

return {
  problem = problem,
  right = {
    {name = "with_tanh", make = gelu("with_tanh")},
    {name = "fast_math", make = gelu("with_tanh", kit.FAST_MATH)},
    {name = "with_sigmoid", make = gelu("with_sigmoid")},
  },
  faults = {
    {name = "skips_if_filled", kind = "stale", make = gelu("skips_if_filled")},
    {name = "first_three_calls", kind = "stale", make = counting_calls(function(call) return call <= 3 end)},
    {name = "first_six_calls", kind = "stale", make = counting_calls(function(call) return call <= 6 end)},
    {name = "odd_calls", kind = "stale", make = counting_calls(function(call) return call % 2 == 1 end)},
    {name = "f16_result", kind = "precision", make = gelu("f16_result")},
    {name = "whole_blocks_only", kind = "unwritten", make = gelu("whole_blocks_only")},
    {name = "tanh_overflows", kind = "nan", make = gelu("tanh_overflows")},
  },
}
