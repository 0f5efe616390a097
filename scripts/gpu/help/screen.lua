--- The answers of `help`, laid out for a terminal.
local api = require "gpu.help.api"
local colour = require "gpu.colour"
local find = require "gpu.help.find"
local format = require "gpu.format"

local INDENT = "  "
local QUESTIONS = 'help(gpu.gemm)  help "sum"  help(t)  help "Tensor"  help "timing"'

--- Gathers lines.
---@class gpu.help.Screen
---@field paint gpu.Paint
---@field width integer
---@field lines string[]
local Screen = {}
Screen.__index = Screen

---@param paint gpu.Paint
---@param width integer columns
---@return gpu.help.Screen
function Screen.new(paint, width)
  return setmetatable({paint = paint, width = width, lines = {}}, Screen)
end

---@param line? string
function Screen:add(line)
  table.insert(self.lines, line or "")
end

--- Adds a paragraph. It hangs beside `label`, which is padded to `margin` columns.
---@param text string
---@param label? string
---@param margin? integer
function Screen:wrap(text, label, margin)
  label, margin = label or "", margin or 0
  local line = (label == "" and "" or self.paint("cyan", label)) .. (" "):rep(margin - #label)
  local column, gap = math.max(margin, #label), ""
  for word in text:gmatch("%S+") do
    if gap ~= "" and column + 1 + format.width(word) > self.width then
      self:add(line)
      line, column, gap = (" "):rep(margin), margin, ""
    end
    line, column, gap = line .. gap .. word, column + #gap + format.width(word), " "
  end
  self:add(line)
end

---@param title string
function Screen:heading(title)
  if #self.lines > 0 then
    self:add()
  end
  self:add(self.paint("bold", title))
end

--- Adds a table of labels and their texts.
---@param rows string[][]
function Screen:list(rows)
  local widest = 0
  for _, row in ipairs(rows) do
    widest = math.max(widest, #row[1])
  end
  for _, row in ipairs(rows) do
    self:wrap(row[2], INDENT .. row[1], widest + 2 * #INDENT)
  end
end

---@param title string
---@param items gpu.help.Item[]
function Screen:items(title, items)
  local rows = {}
  for i, item in ipairs(items) do
    local type = item.type:gsub("gpu%.", ""):gsub("|", " | ")
    rows[i] = {item.name, item.text == "" and type or type .. ": " .. item.text}
  end
  if #rows > 0 then
    self:heading(title)
    self:list(rows)
  end
end

---@param code string?
function Screen:example(code)
  if code and code ~= "" then
    self:heading("Example")
    self:add(INDENT .. colour.source(self.paint, code):gsub("\n", "\n" .. INDENT))
  end
end

---@param names string[]
function Screen:see_also(names)
  if #names > 0 then
    self:heading("See also")
    self:wrap(table.concat(names, ", "), "", #INDENT)
  end
end

--- Adds a line for each entry, with the first sentence of its description.
---@param title string
---@param entries (gpu.help.Function|gpu.help.Type)[]
function Screen:summaries(title, entries)
  local rows = {}
  for i, entry in ipairs(entries) do
    rows[i] = {entry.name, entry.text:match("^(.-%.) ") or entry.text}
  end
  if #rows > 0 then
    self:heading(title)
    self:list(rows)
  end
end

--- A function, with the fields of the tables that it takes.
---@param fn gpu.help.Function
function Screen:show_function(fn)
  self:heading(api.signature(fn))
  self:wrap(fn.text, "", #INDENT)
  self:items("Parameters", fn.params)
  local shown, related = {}, {}
  for _, type in ipairs(api.types_of(fn.params)) do
    if not shown[type] and (type.name:find("Options$") or type.name:find("Spec$")) then
      shown[type] = true
      self:items(type.name:match("^gpu%.(.*)"), api.fields_of(type))
    end
  end
  self:items("Returns", fn.returns)
  self:example(find.example(fn))
  for _, others in ipairs({find.namesakes(find.last_word(fn.name)), api.types_of(fn.returns)}) do
    for _, other in ipairs(others) do
      related[#related + 1] = other ~= fn and other.name or nil
    end
  end
  local pages = find.pages_on(fn.name:match(":.*") or fn.name)
  self:see_also(table.move(pages, 1, #pages, #related + 1, related))
end

---@param type gpu.help.Type
function Screen:show_type(type)
  self:heading(type.name)
  if type.text ~= "" or type.alias then
    self:wrap(type.text .. " " .. (type.alias or ""):gsub("|", " | "), "", #INDENT)
  end
  self:items("Fields", api.fields_of(type))
  self:summaries("Methods", type.methods)
  self:example(type.example)
end

--- A page of the manual. Markdown reads well enough as it is, without its comments and the links' targets.
---@param markdown string
function Screen:show_page(markdown)
  local fenced = false
  for line in markdown:gsub("<!%-%-.-%-%->\n", ""):gmatch("(.-)\n") do
    if line:find("^```") then
      fenced = not fenced
    elseif fenced then
      self:add(INDENT .. INDENT .. line)
    elseif line:find("^#") then
      self:add(self.paint("bold", line:match("^#+ *(.*)")))
    else
      self:add((line:gsub("!?%[([^%]]*)%]%b()", "%1")))
    end
  end
end

--- All the names, by section.
function Screen:show_overview()
  self:heading("Ask about a function, a value, a type or a page of the manual")
  self:add(INDENT .. colour.source(self.paint, QUESTIONS))
  local rows = {}
  for i, section in ipairs(api.sections) do
    local names = {}
    for _, fn in ipairs(section.functions) do
      local name = fn.name:match("^gpu%.([%w_]+)") or fn.name
      names[#names + 1] = name ~= names[#names] and name or nil
    end
    rows[i] = {section.title, table.concat(names, " ")}
  end
  self:heading("Functions")
  self:list(rows)
  local classes = {}
  for _, type in ipairs(api.types) do
    classes[#classes + 1] = #type.methods > 0 and find.last_word(type.name) or nil
  end
  self:heading("Types with methods")
  self:wrap(table.concat(classes, " "), "", #INDENT)
  self:heading("Pages")
  self:wrap(table.concat(find.pages(), " "), "", #INDENT)
end

return Screen
