local Figure = require "gpu.report.plot.figure"
local markup = require "gpu.report.markup"
local plot = require "gpu.report.plot"

local NEEDS = {
  size = "two problems",
  ranking = "two rows in a problem",
  heatmap = "two params that vary",
  roofline = "both flops and bytes",
}

--- The results as one image: the most telling plot of each kind, one below another.
---@param documents gpu.Document[]
---@param opts gpu.ReportOptions
---@return string? text
---@return string? problem
return function(documents, opts)
  local figures, problem = {}, plot.check_axes(documents, opts.axes)
  if problem then
    return nil, problem
  end
  for _, document in ipairs(documents) do
    for _, views in ipairs(plot.views(plot.survey(document), opts)) do
      figures[#figures + 1] = views[1].draw()
    end
  end
  if #figures == 0 then
    return nil, "nothing to draw: the plot needs timed rows, and " .. NEEDS[opts.plot or "ranking"]
  end
  return markup.render(Figure.svg(figures)):gsub("><", ">\n<") .. "\n"
end
