--- A chart of labelled horizontal bars.
local Figure = require "gpu.report.plot.figure"
local format = require "gpu.format"
local layout = require "gpu.report.layout"

local PITCH, THICKNESS = 25, 17
local LABEL_ROOM, VALUE_ROOM = 330, 150

local function value_text(survey, row)
  local text = survey.measure.show(row[survey.measure.field])
  if not row.speedup or row.baseline then
    return text
  end
  return text .. ", " .. layout.speedup(survey.document, row.speedup)
end

local function paint(row, is_leader)
  return row.baseline and "currentColor" or Figure.COLOURS[1], is_leader and not row.baseline and 1 or 0.5
end

---@param survey gpu.plot.Survey
---@param subject string
---@param bars {label: string, row: gpu.Row, leads: boolean?}[]
---@return gpu.plot.Figure
return function(survey, subject, bars)
  local field, longest, label_width = survey.measure.field, 0, 0
  for _, bar in ipairs(bars) do
    longest = math.max(longest, bar.row[field])
    label_width = math.min(math.max(label_width, Figure.width_of(bar.label)), LABEL_ROOM)
  end
  local figure = Figure.new(survey.document, subject, Figure.TOP + PITCH * #bars)
  local left = Figure.MARGIN + label_width + 8
  for i, bar in ipairs(bars) do
    local y = Figure.TOP + PITCH * (i - 0.7)
    local length = (Figure.WIDTH - VALUE_ROOM - left) * bar.row[field] / longest
    local fill, opacity = paint(bar.row, bar.leads)
    figure:text(left - 8, y, bar.label, {text_anchor = "end"}, label_width)
    figure:add("rect", {
      x = left, y = y - THICKNESS / 2, width = math.max(length, 1), height = THICKNESS, rx = 2,
      fill = fill, fill_opacity = opacity,
    }, ("%s: %s"):format(layout.label(survey.document, bar.row), format.time(bar.row.median)))
    figure:text(left + length + 6, y, value_text(survey, bar.row), {font_size = 12})
  end
  return figure
end
