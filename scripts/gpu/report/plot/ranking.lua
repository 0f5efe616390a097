--- The fastest points of each problem as bars, with the baseline in its place among them.
local bar_chart = require "gpu.report.plot.bars"
local layout = require "gpu.report.layout"

local MOST_BARS = 12

local function draw(survey, contest)
  local document, bars, timed = survey.document, {}, 0
  local function add(row, place)
    local leads = row == contest.best or row.tied
    table.insert(bars, place, {label = layout.candidate(document, row), row = row, leads = leads})
  end
  for _, row in ipairs(contest.rows) do
    timed = timed + (row.status == "ok" and 1 or 0)
    if row.status == "ok" and (timed <= MOST_BARS or row.baseline) then
      add(row, #bars + 1)
    end
  end
  local subject = #bars < timed and ("the fastest %d of %d"):format(MOST_BARS, timed) or "fastest first"
  if contest.baseline and layout.is_yardstick(document, contest.baseline) then
    local place = 1
    while bars[place] and bars[place].row.median < contest.baseline.median do
      place = place + 1
    end
    add(contest.baseline, place)
  end
  return bar_chart(survey, layout.at(subject, contest.problem), bars)
end

---@param survey gpu.plot.Survey
---@return gpu.plot.View[]
return function(survey)
  local views = {}
  for _, contest in ipairs(survey.solved) do
    local alone = #contest.rows == 1 and (#survey.solved > 1 or not contest.baseline or contest.best.baseline)
    views[#views + 1] = not alone and {
      label = contest.problem,
      draw = function()
        return draw(survey, contest)
      end,
    } or nil
  end
  return views
end
