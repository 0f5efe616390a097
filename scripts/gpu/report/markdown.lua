local format = require "gpu.format"
local layout = require "gpu.report.layout"

--- Text that Markdown shows as it is, on one line. An underscore inside a word needs no escape.
local function escape(text)
  local flat = text:gsub("%s*[\r\n]%s*", " "):gsub("[\\`*%[%]<>|&~#$]", "\\%0")
  return (flat:gsub("%f[%w_]_", "\\_"):gsub("^[-+]%f[%s]", "\\%0"))
end

local function table_lines(columns, cells)
  local titles = {}
  for c, column in ipairs(columns) do
    titles[c] = {title = escape(column.title), align = column.align}
    for _, row in ipairs(cells) do
      row[c] = row[c] and escape(row[c])
    end
  end
  local lines, rule = format.align(titles, cells), {}
  for c, title in ipairs(lines[1]) do
    rule[c] = ("-"):rep(math.max(1, format.width(title) - 1)) .. (columns[c].align == "right" and ":" or "-")
  end
  table.insert(lines, 2, rule)
  local texts = {}
  for i, line in ipairs(lines) do
    texts[i] = "| " .. table.concat(line, " | ") .. " |"
  end
  return table.concat(texts, "\n")
end

--- A note as an item of a list. From a check's map on it is a block of code, since the map needs its lines.
local function item(note)
  local words, picture = note:match("^(.-)(\n  map of %d+x%d+ .*)")
  return "- " .. escape(words or note) .. (picture and "\n" .. picture:gsub("\n", "\n    ") .. "\n" or "")
end

local function section(document)
  local rows, notes = layout.rows(document), {}
  for i, note in ipairs(layout.notes(document)) do
    notes[i] = item(note)
  end
  local blocks = {escape(layout.caption(document))}
  blocks[#blocks + 1] = #rows > 0 and table_lines(layout.table(document, rows)) or nil
  blocks[#blocks + 1] = #notes > 0 and table.concat(notes, "\n") or nil
  blocks[#blocks + 1] = escape(layout.software(document.machine) .. ", " .. document.date)
  return table.concat(blocks, "\n\n") .. "\n"
end

--- The results as GitHub-flavoured Markdown.
---@param documents gpu.Document[]
---@return string
return function(documents)
  local sections = {}
  for i, document in ipairs(documents) do
    sections[i] = section(document)
  end
  return table.concat(sections, "\n---\n\n")
end
