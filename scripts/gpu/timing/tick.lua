--- Finds the tick of a coarse clock from the spans that it measured, which are all whole numbers of ticks.
local tick = {}

local COMMON = 1.024e-6 -- seconds: the tick of many GPUs' events, which shows even if all spans are equal
local FINEST, COARSEST = 0.1e-6, 5e-6 -- a finer tick is lost in the noise, and no GPU has a coarser one
local ROUNDING = 4e-9 -- seconds; events give milliseconds as a float
local FEWEST_FOR_COMMON, FEWEST_FOR_ANY = 4, 8 -- spans; fewer could lie on a grid by chance
local ON_GRID = 0.9 -- of the spans

local function on_grid(spans, step)
  local count = 0
  for _, span in ipairs(spans) do
    local ticks = math.floor(span / step + 0.5)
    count = count + (ticks > 0 and math.abs(span - ticks * step) <= ROUNDING and 1 or 0)
  end
  return count >= ON_GRID * #spans
end

local function smallest_gap(spans)
  local ordered, smallest = table.move(spans, 1, #spans, 1, {}), math.huge
  table.sort(ordered)
  for i = 2, #ordered do
    local gap = ordered[i] - ordered[i - 1]
    smallest = gap > ROUNDING and math.min(smallest, gap) or smallest
  end
  return smallest
end

--- The tick in seconds, or nil if the spans show none that matters.
---@param spans number[] seconds, all of one function
---@return number?
function tick.of(spans)
  local gap = smallest_gap(spans)
  if #spans >= FEWEST_FOR_ANY and FINEST <= gap and gap <= COARSEST and on_grid(spans, gap) then
    return gap
  elseif #spans >= FEWEST_FOR_COMMON and on_grid(spans, COMMON) then
    return COMMON
  end
end

return tick
