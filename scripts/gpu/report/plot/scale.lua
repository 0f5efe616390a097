--- Maps values to pixels, and chooses the values to label.
local scale = {}

---@class gpu.plot.Scale
---@field from number the pixel of the lowest value
---@field to number that of the highest
---@field at fun(value: number): number
---@field ticks {value: number, text: string}[]

local STEPS = {1, 2, 5}
local LINEAR_TICKS = 6 -- at most, besides zero
local LOG_TICKS = 9
local LOG_RATIO = 4 -- sizes that span this factor go on a logarithmic scale
local MOST_SIZES = 32 -- more than these are labelled at round numbers
local INSET = 0.03 -- of the length, so that no marker sits on the frame

local function plain(value)
  return ("%g"):format(value)
end

local function new(pixels, low, high, warp, values, show)
  local from, to, ticks = pixels[1], pixels[2], {}
  for i, value in ipairs(values) do
    ticks[i] = {value = value, text = (show or plain)(value)}
  end
  local function at(value)
    return from + (to - from) * (warp(value) - low) / (high - low)
  end
  return {from = from, to = to, at = at, ticks = ticks}
end

local function same(value)
  return value
end

--- The first of 1, 2, 5, 10, 20... times a power of ten that is at least `value`.
local function round_up(value)
  local decade = 10 ^ math.floor(math.log(value, 10))
  for _, step in ipairs(STEPS) do
    if step * decade >= value then
      return step * decade
    end
  end
  return 10 * decade
end

--- A linear scale from zero to a round number.
---@param pixels number[] {from, to}
---@param high number above 0
---@return gpu.plot.Scale
function scale.linear(pixels, high)
  local step, values = round_up(high / LINEAR_TICKS), {}
  for i = 0, math.ceil(high / step) do
    values[i + 1] = i * step
  end
  return new(pixels, 0, values[#values], same, values)
end

--- A logarithmic scale between two round numbers.
---@param pixels number[] {from, to}
---@param low number above 0
---@param high number
---@param show? fun(value: number): string
---@return gpu.plot.Scale
function scale.log(pixels, low, high, show)
  local bottom, top = 1 / round_up(1.01 / low), round_up(1.01 * high)
  local first, last = math.floor(math.log(bottom, 10)), math.ceil(math.log(top, 10))
  local steps = math.log(top / bottom, 10) * #STEPS <= LOG_TICKS and STEPS or {1}
  local values = {}
  for exponent = first, last, math.ceil((last - first) / LOG_TICKS) do
    for _, step in ipairs(steps) do
      local value = step * 10 ^ exponent
      values[#values + 1] = value > 0.99 * bottom and value < 1.01 * top and value or nil
    end
  end
  return new(pixels, math.log(bottom), math.log(top), math.log, values, show)
end

--- A scale that is labelled at the sizes that were measured.
---@param pixels number[] {from, to}
---@param sizes number[] at least two, rising
---@param show fun(value: number): string
---@return gpu.plot.Scale
function scale.sizes(pixels, sizes, show)
  local warp = sizes[1] > 0 and sizes[#sizes] / sizes[1] >= LOG_RATIO and math.log or same
  if warp == math.log and #sizes > MOST_SIZES then
    return scale.log(pixels, sizes[1], sizes[#sizes], show)
  end
  local low, high = warp(sizes[1]) + 0.0, warp(sizes[#sizes]) + 0.0
  return new(pixels, low - INSET * (high - low), high + INSET * (high - low), warp, sizes, show)
end

return scale
