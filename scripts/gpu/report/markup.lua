--- Builds HTML and SVG. A plain string is always escaped, so that users' text cannot become markup.
local format = require "gpu.format"
local tables = require "gpu.tables"

local markup = {}

---@class gpu.Markup Text that is markup already.
---@field markup string

--- A string, markup, or a list of contents, in which `false` stands for nothing.
---@alias gpu.markup.Content string|gpu.Markup|table|false|nil

--- Marks trusted text as markup.
---@param text string
---@return gpu.Markup
function markup.raw(text)
  return {markup = text}
end

--- The text of any content.
---@param content gpu.markup.Content
---@return string
function markup.render(content)
  if type(content) ~= "table" then
    return content and format.escape_markup(content --[[@as string]]) or ""
  elseif content.markup then
    return content.markup
  end
  local parts = {}
  for i = 1, #content do
    parts[i] = markup.render(content[i])
  end
  return table.concat(parts)
end

local function attribute(name, value)
  local text = type(value) == "number" and ("%.5g"):format(value) or format.escape_markup(value)
  return (' %s="%s"'):format(name:gsub("_", "-"), text)
end

--- An element. With no content it closes itself, which HTML allows only for the likes of `input`.
---@param name string
---@param attributes table<string, string|number|false> `font_size` is written font-size; false leaves one out
---@param ... gpu.markup.Content
---@return gpu.Markup
function markup.tag(name, attributes, ...)
  local parts = {"<", name}
  for _, key in ipairs(tables.sorted_keys(attributes)) do
    parts[#parts + 1] = attributes[key] and attribute(key, attributes[key]) or nil
  end
  if select("#", ...) == 0 then
    return markup.raw(table.concat(parts) .. "/>")
  end
  parts[#parts + 1] = ">"
  for i = 1, select("#", ...) do
    parts[#parts + 1] = markup.render((select(i, ...)))
  end
  return markup.raw(("%s</%s>"):format(table.concat(parts), name))
end

return markup
