--- The table of all rows. They go into the page as data, of which page.js shows a screenful at a time.
local format = require "gpu.format"
local json = require "gpu.json"
local layout = require "gpu.report.layout"
local markup = require "gpu.report.markup"

local tag = markup.tag

local function remark_of(row)
  return row.status ~= "ok" and layout.reason(row) or table.concat(row.warnings, "\n")
end

--- A row is one string: its cells, then the number of its remark, with tabs between, to keep the page small.
local function encode(rows, columns, cells)
  local lines, remarks, number_of = {}, {}, {[""] = 0}
  for r, row in ipairs(rows) do
    local remark, line = remark_of(row), cells[r]
    if not number_of[remark] then
      remarks[#remarks + 1], number_of[remark] = format.utf8(remark), #remarks + 1
    end
    for c, column in ipairs(columns) do
      line[c] = not line[c] and "" or column.axis and line[c]:gsub("\t", " ") or line[c]
    end
    line[#columns + 1] = number_of[remark]
    lines[r] = format.utf8(table.concat(line, "\t", 1, #columns + 1))
  end
  local heads = {}
  for c, column in ipairs(columns) do
    heads[c] = {title = format.utf8(column.title), axis = column.axis, figure = column.align == "right"}
  end
  local text = json.encode({columns = heads, rows = lines, remarks = remarks})
  return (text:gsub("<", "\\u003c")) -- or "</script>" in a message would end the element
end

---@param document gpu.Document
---@return gpu.markup.Content
return function(document)
  if document.kind == "bench" or #document.rows == 0 then
    return false
  end
  local rows = layout.rows(document)
  local data = encode(rows, layout.table(document, rows))
  local search = {type = "search", placeholder = "Filter: words, or column=value", aria_label = "Filter"}
  return tag("div", {class = "rows"},
    tag("h3", {}, "All rows"),
    tag("noscript", {}, "This table needs JavaScript."),
    tag("div", {class = "controls", hidden = ""},
      tag("input", search),
      tag("output", {class = "quiet"}, ""),
      tag("button", {data_step = "-1"}, "Previous"),
      tag("button", {data_step = "1"}, "Next")),
    tag("div", {class = "scroll"}, tag("table", {}, tag("thead", {}, ""), tag("tbody", {}, ""))),
    tag("script", {type = "application/json"}, markup.raw(data)))
end
