--- The integers from 1 to some size in a random order, one at a time and in constant memory.

--- The finaliser of SplitMix64.
local function mix(x)
  x = (x ~ x >> 30) * 0xbf58476d1ce4e5b9
  x = (x ~ x >> 27) * 0x94d049bb133111eb
  return x ~ x >> 31
end

local ROUNDS = 6
local GOLDEN = 0x9e3779b97f4a7c15

--- An iterator over 1 to `size`, in an order that depends on the seed alone.
---@param size integer
---@param seed integer
---@return fun(): integer?
return function(size, seed)
  local half = 1
  while half < 32 and (size - 1) >> 2 * half > 0 do
    half = half + 1
  end
  local mask, key, drawn = (1 << half) - 1, mix(seed + GOLDEN), 0

  --- A Feistel network: one to one on the integers of 2 * half bits, whatever `mix` is.
  local function permute(x)
    local left, right = x >> half, x & mask
    for round = 1, ROUNDS do
      left, right = right, left ~ mix(key + round * GOLDEN + right) & mask
    end
    return left << half | right
  end

  return function()
    if drawn == size then
      return nil
    end
    local x = permute(drawn)
    while not math.ult(x, size) do -- its cycle leads back into the range, at a place that no other start does
      x = permute(x)
    end
    drawn = drawn + 1
    return x + 1
  end
end
