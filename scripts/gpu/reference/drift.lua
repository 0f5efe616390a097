--- Measures how far the rounding errors of a serial sum fall the same way.
local native = require "gpu.native"

local STEP_SHARES = {1, 0.618} -- of the running sum's ulp; few values may cancel at one, but hardly at both
local NOISE = 3 -- times what phasors of random data sum to, squared

--- The sum of `sizes` times a triangle wave of `phases`, which swings from -1 to 1 with period 1.
local function wave_sum(along, sizes, size_sum, phases)
  return along.reduce((phases % 1 - 0.5):abs() * sizes, "sum") * 4 - size_sum
end

--- The square of a serial sum's one-way drift. Adding t to a sum whose ulp is h errs by round(t/h) h - t,
--- which has period h in t: errors add up if the terms' phases agree, and cancel if they are spread. A
--- kernel's h is not known exactly, so this takes the length of the phasors' sum and not its direction.
---@param along {reduce: fun(t: gpu.Tensor, name: "sum"|"norm2"): gpu.Tensor} takes the terms together
---@param x gpu.Tensor the terms
---@param ulp gpu.Tensor
---@return gpu.Tensor
return function(along, x, ulp)
  local sizes = native.scoped(function() return x:abs():minimum(ulp * 0.5) end)
  local size_sum, noise, total = along.reduce(sizes, "sum"), along.reduce(sizes, "norm2"), 0
  for _, share in ipairs(STEP_SHARES) do
    for quarter = 0, 1 do
      local part = native.scoped(function()
        return native.scoped(wave_sum, along, sizes, size_sum, x / (ulp * share) + quarter / 4)
      end)
      total = part * part + total
    end
  end
  return (total / #STEP_SHARES - noise * noise * NOISE):maximum(0)
end
