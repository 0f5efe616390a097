--- The failures, warnings and unchecked things of a document: each message once, with the rows that have it.
local format = require "gpu.format"
local layout = require "gpu.report.layout"
local markup = require "gpu.report.markup"
local status = require "gpu.status"
local tables = require "gpu.tables"

local tag = markup.tag

local MOST_MESSAGES = 4 -- of one status and kind; the table of rows has them all
local MOST_WARNINGS = 10
local MOST_LABELS = 12 -- of the rows with one message

local function entry_of(document, kind, entry, is_open)
  local labels = {}
  for i, row in ipairs(table.move(entry.rows, 1, MOST_LABELS, 1, {})) do
    labels[i] = tag("li", {}, layout.label(document, row))
  end
  local hidden = #entry.rows - #labels
  labels[#labels + 1] = hidden > 0 and tag("li", {}, ("and %d more"):format(hidden)) or nil
  local where = #entry.rows == 1 and layout.label(document, entry.rows[1]) or #entry.rows .. " rows"
  local headline = tag("summary", {},
    tag("span", {class = "badge " .. (kind == "not checked" and "unchecked" or kind:match("%a+"))}, kind),
    tag("span", {class = "headline"}, entry.text:match("[^\r\n]+")),
    tag("span", {class = "quiet where"}, where))
  return tag("details", {open = is_open and ""}, headline, tag("pre", {}, entry.text), tag("ul", {}, labels))
end

--- Appends the commonest of the entries to a list, and a count of the others.
local function append(list, document, kind, entries, most)
  tables.sort_stably(entries, function(a, b)
    return #a.rows > #b.rows
  end)
  for i = 1, math.min(#entries, most) do
    list[#list + 1] = entry_of(document, kind, entries[i], i == 1 and entries[i].text:find("\n"))
  end
  if #entries > most then
    local text = format.count(#entries - most, "more message") .. " of this kind in the table of rows"
    list[#list + 1] = tag("p", {class = "quiet more"}, text)
  end
end

---@param document gpu.Document
---@return gpu.markup.Content
return function(document)
  local by_status, failures, warnings, unchecked = {}, {}, {}, {}
  for _, row in ipairs(document.rows) do
    by_status[row.status] = by_status[row.status] or {}
    table.insert(by_status[row.status], row)
  end
  for _, name in ipairs(status.ALL) do
    local kinds = layout.by_text(name ~= "ok" and by_status[name] or {}, function(row)
      return {layout.status(row)}
    end)
    for _, kind in ipairs(kinds) do
      local entries = layout.by_text(kind.rows, function(row)
        return {layout.reason(row)}
      end)
      append(failures, document, kind.text, entries, MOST_MESSAGES)
    end
  end
  local entries = layout.by_text(document.rows, function(row)
    return row.warnings
  end)
  append(warnings, document, "warning", entries, MOST_WARNINGS)
  entries = layout.by_text(document.rows, function(row)
    return row.unchecked or {}
  end)
  append(unchecked, document, "not checked", entries, MOST_WARNINGS)
  return {
    #failures > 0 and {tag("h3", {}, "Failures"), failures},
    #warnings > 0 and {tag("h3", {}, "Warnings"), warnings},
    #unchecked > 0 and {tag("h3", {}, "Not checked"), unchecked},
  }
end
