local format = require "gpu.format"
local layout = require "gpu.report.layout"

local MOST_ROWS = 20 -- of one problem; files hold them all

--- The results for a terminal.
---@param document gpu.Document
---@return string
return function(document)
  local shown, hidden = {}, 0
  for _, rows in ipairs(layout.groups(document)) do
    local count = document.kind == "race" and #rows or math.min(#rows, MOST_ROWS)
    table.move(rows, 1, count, #shown + 1, shown)
    hidden = hidden + #rows - count
  end
  local lines = {layout.caption(document)}
  lines[2] = #shown > 0 and format.table(layout.table(document, shown)) or "no points"
  lines[#lines + 1] = hidden > 0 and ("(%s not shown)"):format(format.count(hidden, "more row")) or nil
  local notes = layout.notes(document)
  return table.concat(table.move(notes, 1, #notes, #lines + 1, lines), "\n")
end
