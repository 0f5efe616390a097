-- Races the draws against a constant fill, which is their limit, and against cuRAND and Thrust.
local format = require "gpu.format"

local on_gpu = gpu.device() ~= "cpu"
local args = gpu.args {count = on_gpu and 32 * 3 * 1024 * 1024 or 1 << 20, dtypes = {"f32", "f64"}}

local MOMENTS = {uniform = {1 / 2, 1 / 12}, normal = {0, 1}, exponential = {1, 1}} -- mean and variance
local FILL = 0.25

-- Each target is the least speed of `philox` relative to its rival, over the sum of the draws' times.
local TARGETS = {
  {dtype = "f32", draws = {"uniform"}, rival = "fill", least = 1 / 1.05},
  {dtype = "f32", draws = {"normal"}, rival = "fill", least = 1 / 1.05},
  {dtype = "f32", draws = {"exponential"}, rival = "fill", least = 1 / 1.05},
  {dtype = "f64", draws = {"uniform"}, rival = "fill", least = 1 / 1.05},
  {dtype = "f32", draws = {"uniform", "normal"}, rival = "thrust", least = 40},
  {dtype = "f64", draws = {"uniform", "normal"}, rival = "thrust", least = 17},
  {dtype = "f32", draws = {"uniform", "normal"}, rival = "curand", least = 1.25},
  {dtype = "f64", draws = {"uniform", "normal"}, rival = "curand", least = 1.25},
}

--- The entrants draw different values, so they are checked by their moments, to 6 standard errors.
local function plausible(draw)
  local mean, variance = table.unpack(MOMENTS[draw])
  local margin = 6 / math.sqrt(args.count)
  return function(t)
    local got_mean, got_variance = t:mean():item(), t:var():item()
    local drawn = math.abs(got_mean - mean) < margin and math.abs(got_variance / variance - 1) < 3 * margin
    return drawn, ("mean %g and variance %g"):format(got_mean, got_variance)
  end
end

local function race(dtype, draw)
  local t <close> = gpu.zeros({args.count}, {dtype = dtype})
  local want = gpu.reference[draw](t)
  gpu.assert_close(t[draw](t), want)

  local filling = false
  local entrants = {
    fill = function()
      filling = true
      t:fill(FILL)
    end,
  }
  for _, impl in ipairs(on_gpu and {"philox", "curand", "thrust"} or {"philox", "reference"}) do
    entrants[impl] = function()
      filling = false
      t[draw](t, {impl = impl})
    end
  end
  local function expect(out)
    if filling then
      return out:min():item() == FILL and out:max():item() == FILL
    end
    return plausible(draw)(out)
  end
  local bytes = args.count * tonumber(dtype:match("%d+")) // 8
  local name = dtype .. " " .. draw
  local result = gpu.race(entrants,
    {name = name, baseline = "fill", bytes = bytes, out = t:fill(0), expect = expect})
  print(result)
  result:assert_ok()
  return result
end

local races = {}
for _, dtype in ipairs(args.dtypes) do
  races[dtype] = {}
  for _, draw in ipairs {"uniform", "normal", "exponential"} do
    races[dtype][draw] = race(dtype, draw)
  end
end

local rows = {}
for _, target in ipairs(on_gpu and TARGETS or {}) do
  if races[target.dtype] then
    local ours, theirs = 0, 0
    for _, draw in ipairs(target.draws) do
      local result = races[target.dtype][draw]
      ours, theirs = ours + result.philox.median, theirs + result[target.rival].median
    end
    local speed = theirs / ours
    local name = target.dtype .. " " .. table.concat(target.draws, " + ")
    local verdict = speed >= target.least and "met" or "MISSED"
    rows[#rows + 1] = {name, target.rival, ("%.3f"):format(speed), ("%.3f"):format(target.least), verdict}
  end
end
if #rows > 0 then
  print(format.table(format.columns({"philox", "against", "speed", "target", ""}, {}), rows))
end
