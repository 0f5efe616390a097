--- The one figure by which plots and summaries show rows: a rate if they have one, else the time.
local format = require "gpu.format"

---@class gpu.report.Measure
---@field field "tflops"|"gbps"|"median"
---@field unit string
---@field show fun(value: number): string with its unit
---@field brief fun(value: number): string where the unit is known

local function rate(field, unit)
  local function show(value)
    return format.rate(value, unit)
  end
  return {field = field, unit = unit, show = show, brief = format.number}
end

local TFLOPS, GBPS = rate("tflops", "TFLOP/s"), rate("gbps", "GB/s")
local TIME = {field = "median", unit = "time", show = format.time, brief = format.time}

--- The highest value of a field, if every timed row has one above 0.
local function highest(document, field)
  local most
  for _, row in ipairs(document.rows) do
    if row.status == "ok" then
      if not (row[field] and row[field] > 0 and row[field] < math.huge) then
        return nil
      end
      most = math.max(most or 0, row[field])
    end
  end
  return most
end

--- Of two rates, it is the one that comes nearer to the machine's peak.
---@param document gpu.Document
---@return gpu.report.Measure
return function(document)
  local tflops, gbps = highest(document, "tflops"), highest(document, "gbps")
  local machine = document.machine --[[@as gpu.Info]]
  if tflops and gbps and machine.peak_gbps and machine.peak_tflops then
    return gbps / machine.peak_gbps > tflops / machine.peak_tflops.f32 and GBPS or TFLOPS
  end
  return tflops and TFLOPS or gbps and GBPS or TIME
end
