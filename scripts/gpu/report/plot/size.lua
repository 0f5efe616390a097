--- The rate against the problem's size, with the baseline. Problems that lie on no line, such as a list of
--- shapes, get bars.
local Figure = require "gpu.report.plot.figure"
local bar_chart = require "gpu.report.plot.bars"
local format = require "gpu.format"
local layout = require "gpu.report.layout"
local points = require "gpu.report.points"
local scale = require "gpu.report.plot.scale"

local HEIGHT, LEFT, BOTTOM = 400, 80, 50
local LEGEND_ROOM, LEGEND_PITCH = 270, 17
local MOST_MARKERS = 40 -- on one line
local MOST_WINNERS = 3 -- drawn beside the best of each size, when the candidates are too many to draw
local PROBLEMS_A_CHART = 10

--- The rows of each candidate, in the order in which they do at the largest size.
local function candidates(document, contests)
  local lines, by_label = {}, {}
  for c = #contests, 1, -1 do
    for _, row in ipairs(contests[c].rows) do
      if row.status == "ok" then
        local label = layout.candidate(document, row)
        if not by_label[label] then
          by_label[label] = {label = label, rows = {}}
          lines[#lines + 1] = by_label[label]
        end
        by_label[label].wins = by_label[label].wins or row == contests[c].best
        table.insert(by_label[label].rows, row)
      end
    end
  end
  return lines
end

--- The lines to draw, each with its rows from the largest size down.
local function choose_lines(document, contests)
  local all, best, baseline = candidates(document, contests), {}, {}
  for c = #contests, 1, -1 do
    best[#best + 1], baseline[#baseline + 1] = contests[c].best, contests[c].baseline
  end
  local lines = all
  if #all > #Figure.COLOURS then
    lines = {{label = "the best at each size", rows = best}}
    for _, line in ipairs(all) do
      lines[#lines + 1] = line.wins and #lines <= MOST_WINNERS and line or nil
    end
  end
  for i, line in ipairs(lines) do
    line.colour = Figure.COLOURS[i]
  end
  local yardstick = {label = document.baseline_name, rows = baseline, colour = "currentColor", dashes = "6 4"}
  lines[#lines + 1] = #baseline > 0 and yardstick or nil
  return lines
end

local function round_time(seconds)
  return (format.time(seconds):gsub("%.0+ ", " "))
end

local function vertical_scale(lines, field)
  local pixels, low, high = {HEIGHT - BOTTOM, Figure.TOP}, math.huge, 0
  for _, line in ipairs(lines) do
    for _, row in ipairs(line.rows) do
      low, high = math.min(low, row[field]), math.max(high, row[field])
    end
  end
  return field == "median" and scale.log(pixels, low, high, round_time) or scale.linear(pixels, high)
end

local function draw_line(figure, survey, line, place)
  local corners = {}
  for i, row in ipairs(line.rows) do
    corners[i] = ("%.1f,%.1f"):format(place(row))
  end
  figure:add("polyline", {
    points = table.concat(corners, " "), fill = "none", stroke = line.colour, stroke_width = 2,
    stroke_linejoin = "round", stroke_dasharray = line.dashes,
  })
  for _, row in ipairs(#line.rows <= MOST_MARKERS and line.rows or {}) do
    local x, y = place(row)
    local value = survey.measure.show(row[survey.measure.field])
    figure:add("circle", {cx = x, cy = y, r = 3.5, fill = line.colour},
      ("%s: %s"):format(layout.label(survey.document, row), value))
  end
end

--- Names each line level with its end, or as near to that as the other names allow.
local function draw_names(figure, lines, place, left)
  local names = {}
  for i, line in ipairs(lines) do
    names[i] = {line = line, y = select(2, place(line.rows[1])) + i * 1e-3}
  end
  table.sort(names, function(a, b)
    return a.y < b.y
  end)
  for i = 2, #names do
    names[i].y = math.max(names[i].y, names[i - 1].y + LEGEND_PITCH)
  end
  for i = #names, 1, -1 do
    names[i].y = math.min(names[i].y, names[i + 1] and names[i + 1].y - LEGEND_PITCH or HEIGHT - BOTTOM)
    figure:text(left, names[i].y, names[i].line.label, {fill = names[i].line.colour, font_weight = 600},
      LEGEND_ROOM)
  end
end

local function draw_lines(survey, axis, family)
  local measure, contests, sizes, names_width = survey.measure, family.contests, {}, 0
  table.sort(contests, function(a, b)
    return a.best.point[axis] < b.best.point[axis]
  end)
  for i, contest in ipairs(contests) do
    sizes[i] = contest.best.point[axis]
  end
  local lines = choose_lines(survey.document, contests)
  for _, line in ipairs(lines) do
    names_width = math.min(math.max(names_width, Figure.width_of(line.label)), LEGEND_ROOM)
  end
  local x = scale.sizes({LEFT, Figure.WIDTH - 2 * Figure.MARGIN - names_width}, sizes, points.value_text)
  local y = vertical_scale(lines, measure.field)
  local function place(row)
    return x.at(row.point[axis]), y.at(row[measure.field])
  end
  local subject = layout.at(("%s against %s"):format(measure.unit, axis), family.label)
  local figure = Figure.new(survey.document, subject, HEIGHT)
  figure:axes(x, y, axis, measure.unit)
  for i = #lines, 1, -1 do
    draw_line(figure, survey, lines[i], place)
  end
  draw_names(figure, lines, place, x.to + 8)
  return figure
end

--- The sets of two or more problems that differ only along a numeric axis, and the problems in them all.
local function families_along(survey, axis)
  local others, families, by_label, covered = {}, {}, {}, 0
  for _, other in ipairs(survey.document.problems) do
    others[#others + 1] = other ~= axis and other or nil
  end
  for _, contest in ipairs(survey.solved) do
    local size, label = contest.best.point[axis], points.text(contest.best.point, others)
    if type(size) == "number" and math.abs(size) < math.huge then
      local family = by_label[label] or {label = label, contests = {}}
      by_label[label], family.contests[#family.contests + 1] = family, contest
      families[#families + 1] = #family.contests == 2 and family or nil
    end
  end
  for _, family in ipairs(families) do
    covered = covered + #family.contests
  end
  return families, covered
end

local function line_views(survey)
  local axis, families = nil, {}
  for _, candidate in ipairs(survey.document.problems) do
    local found, covered = families_along(survey, candidate)
    if covered > 0.75 * #survey.solved and (not axis or #found < #families) then
      axis, families = candidate, found
    end
  end
  local views = {}
  for i, family in ipairs(families) do
    views[i] = {
      label = family.label,
      draw = function()
        return draw_lines(survey, axis, family)
      end,
    }
  end
  return views
end

local function draw_bars(survey, first, last)
  local bars = {}
  for _, contest in ipairs(table.move(survey.contests, first, last, 1, {})) do
    bars[#bars + 1] = contest.best and {label = contest.problem, row = contest.best, leads = true}
    if contest.best and contest.baseline then
      bars[#bars + 1] = {label = survey.document.baseline_name, row = contest.baseline}
    end
  end
  return bar_chart(survey, "the best at each problem", bars)
end

local function bar_views(survey)
  local views = {}
  for first = 1, #survey.solved > 1 and #survey.contests or 0, PROBLEMS_A_CHART do
    local last = math.min(first + PROBLEMS_A_CHART - 1, #survey.contests)
    views[#views + 1] = {
      label = ("problems %d to %d"):format(first, last),
      draw = function()
        return draw_bars(survey, first, last)
      end,
    }
  end
  return views
end

---@param survey gpu.plot.Survey
---@return gpu.plot.View[]
return function(survey)
  local views = line_views(survey)
  return #views > 0 and views or bar_views(survey)
end
