--- The roofline: each point's rate against its operations a byte, under the limits of memory and arithmetic.
local Figure = require "gpu.report.plot.figure"
local format = require "gpu.format"
local layout = require "gpu.report.layout"
local scale = require "gpu.report.plot.scale"
local tables = require "gpu.tables"

local HEIGHT, LEFT, RIGHT, BOTTOM = 430, 80, Figure.WIDTH - 24, 50
local GRAIN = 3 -- pixels: of the dots of one kind within such a square, one is drawn
local GIGA_PER_TERA = 1e3

local STYLES = {
  other = {r = 3, fill = Figure.COLOURS[1], fill_opacity = 0.35},
  baseline = {r = 6, fill = "none", stroke = "currentColor", stroke_width = 1.5, pointer_events = "all"},
  best = {r = 4, fill = Figure.COLOURS[2]},
}
local LAYERS = {"other", "baseline", "best"}

local function intensity(row)
  return GIGA_PER_TERA * row.tflops / row.gbps
end

--- The rows that have both rates, by layer, and the range of their intensities and rates.
local function collect(survey)
  local layers = {other = {}, baseline = {}, best = {}}
  local range = {left = math.huge, right = 0, low = math.huge, high = 0}
  local function add(layer, row)
    if row and row.tflops and row.gbps and intensity(row) > 0 and intensity(row) < math.huge then
      table.insert(layers[layer], row)
      range.left, range.right = math.min(range.left, intensity(row)), math.max(range.right, intensity(row))
      range.low, range.high = math.min(range.low, row.tflops), math.max(range.high, row.tflops)
    end
  end
  for _, contest in ipairs(survey.solved) do
    add("baseline", contest.baseline)
    for _, row in ipairs(contest.rows) do
      add(row == contest.best and "best" or "other", (row == contest.best or not row.baseline) and row)
    end
  end
  return layers, range
end

--- The machine's limits on arithmetic, lowest first. That of the tensor cores shows once a point needs it.
local function ceilings(machine, highest)
  local peak = machine.peak_gbps and machine.peak_tflops
  if not peak then
    return {}
  end
  local list = peak.f64 < peak.f32 and {{"f64", peak.f64}, {"f32", peak.f32}} or {{"f32 and f64", peak.f32}}
  list[#list + 1] = highest > peak.f32 and {"16-bit tensor cores", peak.tensor / 2} or nil
  list[#list + 1] = highest > peak.tensor / 2 and {"8-bit tensor cores", peak.tensor} or nil
  return list
end

local function draw_roofs(figure, roofs, gbps, x, y, left)
  local slope, style = gbps / GIGA_PER_TERA, {stroke_width = 1.5}
  for _, roof in ipairs(roofs) do
    local name, peak = table.unpack(roof)
    figure:rule({x.at(peak / slope), y.at(peak)}, {x.to, y.at(peak)}, style)
    figure:text(x.to, y.at(peak) - 11, name .. ": " .. format.rate(peak, "TFLOP/s"), {text_anchor = "end"})
  end
  local top = roofs[#roofs][2]
  local from, to = {x.at(left), y.at(left * slope)}, {x.at(top / slope), y.at(top)}
  figure:rule(from, to, style)
  local angle = math.deg(math.atan(to[2] - from[2], to[1] - from[1]))
  local middle_x, middle_y = (from[1] + to[1]) / 2, (from[2] + to[2]) / 2
  local place = ("translate(%.1f %.1f) rotate(%.1f)"):format(middle_x, middle_y, angle)
  figure:text(0, -14, "memory: " .. format.rate(gbps, "GB/s"), {text_anchor = "middle", transform = place})
end

local function dot(figure, layer, x, y, tip)
  figure:add("circle", tables.merge(STYLES[layer], {cx = x, cy = y}), tip)
end

local function draw_dots(figure, document, layers, x, y)
  local names = {other = "other points", baseline = document.baseline_name or "baseline", best = "the best"}
  local legend_x = LEFT + 6
  for _, layer in ipairs(LAYERS) do
    local taken = {}
    for _, row in ipairs(layers[layer]) do
      local at_x, at_y = x.at(intensity(row)), y.at(row.tflops)
      local square = at_x // GRAIN * HEIGHT + at_y // GRAIN
      if not taken[square] then
        local tip = ("%s: %s"):format(layout.label(document, row), format.rate(row.tflops, "TFLOP/s"))
        taken[square] = true
        dot(figure, layer, at_x, at_y, tip)
      end
    end
    if #layers[layer] > 0 and #layers.other + #layers.baseline > 0 then
      dot(figure, layer, legend_x, Figure.TOP)
      figure:text(legend_x + 12, Figure.TOP, names[layer])
      legend_x = legend_x + Figure.width_of(names[layer]) + 32
    end
  end
end

local function draw(document, layers, range)
  local machine = document.machine
  local roofs = ceilings(machine, range.high)
  local left, right, low, high = range.left, range.right, range.low, range.high
  if #roofs > 0 then -- leave room for every corner of the roof, and for the names beside them
    local slope, top = machine.peak_gbps / GIGA_PER_TERA, roofs[#roofs][2]
    left, right = math.min(left / 1.5, roofs[1][2] / slope / 8), 6 * math.max(right, 2 * top / slope)
    low, high = math.min(low, left * slope), math.max(high, 1.4 * top)
  end
  local x = scale.log({LEFT, RIGHT}, left, right)
  local y = scale.log({HEIGHT - BOTTOM, Figure.TOP + 20}, low, high)
  local figure = Figure.new(document, #roofs > 0 and "roofline" or "roofline, with no known peaks", HEIGHT)
  figure:axes(x, y, "FLOP a byte", "TFLOP/s")
  if #roofs > 0 then
    draw_roofs(figure, roofs, machine.peak_gbps, x, y, left)
  end
  draw_dots(figure, document, layers, x, y)
  return figure
end

---@param survey gpu.plot.Survey
---@return gpu.plot.View[]
return function(survey)
  local layers, range = collect(survey)
  local view = {
    label = "",
    draw = function()
      return draw(survey.document, layers, range)
    end,
  }
  return {range.high > 0 and view or nil}
end
