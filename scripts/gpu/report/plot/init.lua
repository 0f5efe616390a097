--- The plots of a document. A kind of plot is a module here that lists its views of a survey.
local layout = require "gpu.report.layout"
local measure = require "gpu.report.measure"

local plot = {}

--- The kinds of plot, in the order in which they are shown.
plot.KINDS = {"size", "ranking", "heatmap", "roofline"}

local LISTERS = {
  size = require "gpu.report.plot.size",
  ranking = require "gpu.report.plot.ranking",
  heatmap = require "gpu.report.plot.heatmap",
  roofline = require "gpu.report.plot.roofline",
}

local MOST_VIEWS = 24 -- of one kind

--- A document with what all its plots need to know.
---@class gpu.plot.Survey
---@field document gpu.Document
---@field measure gpu.report.Measure
---@field contests gpu.report.Contest[]
---@field solved gpu.report.Contest[] those with a winner, the one that takes longest first

--- One plot of a kind, such as the heat map of one problem. It is drawn only if it is wanted.
---@class gpu.plot.View
---@field label string tells it from the other views of its kind
---@field draw fun(): gpu.plot.Figure

--- Whether there is a kind of plot with this name.
---@param kind string
---@return boolean
function plot.exists(kind)
  return LISTERS[kind] ~= nil
end

--- Looks a document over.
---@param document gpu.Document
---@return gpu.plot.Survey
function plot.survey(document)
  local contests, solved = layout.contests(document), {}
  for _, contest in ipairs(contests) do
    solved[#solved + 1] = contest.best and contest or nil
  end
  table.sort(solved, function(a, b)
    return a.best.median > b.best.median or (a.best.median == b.best.median and a.problem < b.problem)
  end)
  return {document = document, measure = measure(document), contests = contests, solved = solved}
end

--- For each kind of plot that the results allow, its views, the most telling first.
---@param survey gpu.plot.Survey
---@param opts gpu.ReportOptions
---@return gpu.plot.View[][]
function plot.views(survey, opts)
  local kinds = {}
  for _, kind in ipairs(opts.plot and {opts.plot} or plot.KINDS) do
    local views = #survey.solved > 0 and LISTERS[kind](survey, opts) or {}
    kinds[#kinds + 1] = #views > 0 and table.move(views, 1, math.min(#views, MOST_VIEWS), 1, {}) or nil
  end
  return kinds
end

--- What is wrong with the axes that were asked for, if anything.
---@param documents gpu.Document[]
---@param axes? string[]
---@return string? problem
function plot.check_axes(documents, axes)
  if not axes then
    return nil
  elseif #axes ~= 2 or axes[1] == axes[2] then
    return "the heat map needs two different axes"
  end
  for _, document in ipairs(documents) do
    if layout.has_params(document, axes) then
      return nil
    end
  end
  return ("no sweep has both '%s' and '%s' among its params"):format(axes[1], axes[2])
end

return plot
