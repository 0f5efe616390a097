--- A heat map of two params in one problem. Each cell shows the best point over all the other params.
local Figure = require "gpu.report.plot.figure"
local layout = require "gpu.report.layout"
local points = require "gpu.report.points"

local MOST_COLUMNS, MOST_ROWS = 12, 16 -- more values than these share cells
local MOST_PARAMS, MOST_PROBLEMS = 4, 4 -- every pair of the params is a view in each of the problems
local GRID_HEIGHT, MOST_CELL_HEIGHT, GAP, BOTTOM = 320, 60, 2, 50
local LABEL_ROOM = 160

-- From slowest to fastest. Lightness always rises, so the order survives grey print and colour blindness.
local RAMP = {{52, 44, 104}, {44, 100, 146}, {36, 150, 140}, {122, 198, 92}, {246, 226, 80}}
local DARK_TEXT_FROM = 0.5

local function colour(share)
  local position = share * (#RAMP - 1)
  local below = math.min(math.floor(position), #RAMP - 2)
  local from, to, channels = RAMP[below + 1], RAMP[below + 2], {}
  for c = 1, 3 do
    channels[c] = math.floor(from[c] + (to[c] - from[c]) * (position - below))
  end
  return ("#%02x%02x%02x"):format(table.unpack(channels))
end

--- The params that vary, first those where a wrong choice costs the most even with the best of the others.
local function by_influence(document, contest)
  local params, cost = {}, {}
  for _, param in ipairs(document.params) do
    local seen, count = {}, 0
    for _, row in ipairs(contest.rows) do -- the fastest come first
      local value = points.value_text(row.point[param])
      if not seen[value] then
        seen[value], count, cost[param] = true, count + 1, row.median or cost[param]
      end
    end
    params[#params + 1] = count > 1 and param or nil
  end
  table.sort(params, function(a, b)
    return cost[a] > cost[b] or (cost[a] == cost[b] and a < b)
  end)
  return params
end

--- The distinct values of a param: numbers rising, anything else from the fastest on.
local function sorted_values(rows, param)
  local values, seen, numeric = {}, {}, true
  for _, row in ipairs(rows) do
    local value = row.point[param]
    local text = value ~= nil and points.value_text(value)
    if text and not seen[text] then
      values[#values + 1], seen[text] = value, true
      numeric = numeric and type(value) == "number" and value == value
    end
  end
  if numeric then
    table.sort(values)
  end
  return values
end

--- Splits a param's values into at most `most` bands. Returns their labels, and the band of each value.
local function bands(rows, param, most)
  local values = sorted_values(rows, param)
  local each, labels, band_of = math.ceil(#values / most), {}, {}
  for i, value in ipairs(values) do
    local band, text = (i - 1) // each + 1, points.value_text(value)
    band_of[text] = band
    labels[band] = labels[band] or text .. (each > 1 and "+" or "")
  end
  return {labels = labels, band_of = band_of, param = param}
end

--- The best row in each cell, or else a failed one, as a list of {column, line, row}.
local function fill_cells(contest, across, down)
  local cells, taken = {}, {}
  for _, row in ipairs(contest.rows) do
    local column = across.band_of[points.value_text(row.point[across.param])]
    local line = down.band_of[points.value_text(row.point[down.param])]
    if column and line and not taken[line * MOST_COLUMNS + column] then
      cells[#cells + 1], taken[line * MOST_COLUMNS + column] = {column = column, line = line, row = row}, true
    end
  end
  return cells
end

local function draw_cell(figure, survey, box, row, share)
  local label, text, ink = layout.label(survey.document, row), row.status, "currentColor"
  if row.status == "ok" then
    text = survey.measure.brief(row[survey.measure.field])
    box.fill, ink = colour(share), share >= DARK_TEXT_FROM and "#101418" or "#fff"
  else
    box.fill_opacity = 0.12
  end
  figure:add("rect", box, ("%s: %s"):format(label, row.status == "ok" and text or layout.status(row)))
  figure:text(box.x + box.width / 2, box.y + box.height / 2, text, {
    text_anchor = "middle", fill = ink, font_size = box.width < 60 and 11 or 12, pointer_events = "none",
    font_weight = share == 1 and 700,
  }, box.width * 1.2)
end

local function draw_labels(figure, across, down, left, width, height)
  local bottom = Figure.TOP + height * #down.labels
  for column, label in ipairs(across.labels) do
    figure:text(left + width * (column - 0.5), bottom + 12, label, {text_anchor = "middle"}, width)
  end
  for line, label in ipairs(down.labels) do
    figure:text(left - 8, bottom - height * (line - 0.5), label, {text_anchor = "end"}, LABEL_ROOM)
  end
  figure:text(left + width * #across.labels / 2, bottom + 34, across.param, {text_anchor = "middle"})
  figure:side_title((Figure.TOP + bottom) / 2, down.param)
end

local function draw(survey, contest, x_param, y_param)
  local document = survey.document
  local across, down = bands(contest.rows, x_param, MOST_COLUMNS), bands(contest.rows, y_param, MOST_ROWS)
  local cells, label_width = fill_cells(contest, across, down), 0
  for _, label in ipairs(down.labels) do
    label_width = math.min(math.max(label_width, Figure.width_of(label)), LABEL_ROOM)
  end
  local fastest, slowest = 0, math.huge
  for _, cell in ipairs(cells) do
    local speed = cell.row.status == "ok" and 1 / cell.row.median
    fastest, slowest = math.max(fastest, speed or fastest), math.min(slowest, speed or slowest)
  end
  local what = (#cells < #contest.rows and "the best " or "") .. survey.measure.unit
  local subject = layout.at(("%s by %s and %s"):format(what, x_param, y_param), contest.problem)
  local height = math.min(GRID_HEIGHT / #down.labels, MOST_CELL_HEIGHT)
  local figure = Figure.new(document, subject, Figure.TOP + height * #down.labels + BOTTOM)
  local left = 44 + label_width
  local width = (Figure.WIDTH - Figure.MARGIN - left) / math.max(1, #across.labels)
  for _, cell in ipairs(cells) do
    local x, y = left + width * (cell.column - 1), Figure.TOP + height * (#down.labels - cell.line)
    local share = cell.row.status == "ok" and
      (fastest > slowest and (1 / cell.row.median - slowest) / (fastest - slowest) or 1)
    local box = {x = x, y = y, width = width - GAP, height = height - GAP, rx = 3}
    draw_cell(figure, survey, box, cell.row, share)
  end
  draw_labels(figure, across, down, left, width, height)
  return figure
end

--- The pairs of params to draw: the one asked for if the document has it, else those that matter most.
local function choose_pairs(document, contest, wanted)
  if wanted and layout.has_params(document, wanted) then
    return {wanted}
  end
  local params, chosen = by_influence(document, contest), {}
  for second = 2, math.min(#params, MOST_PARAMS) do
    for first = 1, second - 1 do
      chosen[#chosen + 1] = {params[first], params[second]}
    end
  end
  return chosen
end

---@param survey gpu.plot.Survey
---@param opts gpu.ReportOptions
---@return gpu.plot.View[]
return function(survey, opts)
  local views = {}
  for _, contest in ipairs(table.move(survey.solved, 1, MOST_PROBLEMS, 1, {})) do
    for _, pair in ipairs(choose_pairs(survey.document, contest, opts.axes)) do
      views[#views + 1] = {
        label = layout.at(table.concat(pair, " and "), contest.problem),
        draw = function()
          return draw(survey, contest, pair[1], pair[2])
        end,
      }
    end
  end
  return views
end
