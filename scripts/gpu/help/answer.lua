--- Answers a question to `help`.
local Screen = require "gpu.help.screen"
local api = require "gpu.help.api"
local binary = require "gpu.binary"
local colour = require "gpu.colour"
local find = require "gpu.help.find"
local habits = require "gpu.habits"
local options = require "gpu.options"
local system = require "gpu.system"

local WIDEST = 110 -- columns

--- What gpulua has for one of Python's names, and the functions that this mentions.
---@param screen gpu.help.Screen
local function show_spelling(screen, spelling)
  screen:wrap(("In gpulua, use %s."):format(spelling))
  local entries = {spelling:find("t[", 1, true) and select(2, find.named("Tensor")) or nil}
  for word in spelling:gmatch("[.:]([%w_]+)%(") do
    entries[#entries + 1] = find.namesakes(word)[1]
  end
  screen:summaries("Entries", entries)
  screen:see_also {"tensors.md", "from-numpy.md"}
end

--- A function wins over a page of the same name, to which "See also" then leads.
---@param screen gpu.help.Screen
local function show(screen, name)
  local fn, type = find.named(name)
  local members = find.members("gpu." .. name:gsub("^gpu%.", ""))
  local page = binary.read("gpu/docs/" .. name:gsub("^gpu%.", ""):gsub("%.md$", "") .. ".md")
  local namesake = not name:find("problems%.") and find.namesakes(find.last_word(name))[1]
  local fields = find.fields(find.last_word(name))
  local spelling = habits.spelling(find.last_word(name))
  if fn then
    screen:show_function(fn)
  elseif type then
    screen:show_type(type)
  elseif #members > 0 then
    screen:summaries(members[1].name:match("^(.*)%."), members)
  elseif page then
    screen:show_page(page)
  elseif namesake then
    screen:show_function(namesake)
  elseif #fields > 0 then
    screen:items("Fields and options", fields)
    screen:see_also(find.pages_on(find.last_word(name)))
  elseif spelling then
    show_spelling(screen, spelling)
  end
  return #screen.lines > 0
end

---@param screen gpu.help.Screen
local function show_near_misses(screen, name)
  local words = {}
  for _, entries in ipairs({api.functions, api.types}) do
    for _, entry in ipairs(entries) do
      words[#words + 1] = find.last_word(entry.name)
    end
  end
  for _, page in ipairs(find.pages()) do
    words[#words + 1] = page:gsub("%.md$", "")
  end
  local word = find.last_word(name)
  local guess = options.suggest(word, words):match("^ %(did you mean.*") or ""
  screen:wrap(("Nothing is called %s%s. help() lists the names."):format(options.describe(name), guess))
  if #word > 2 then
    screen:summaries("It is mentioned in", find.mentions(word))
    screen:see_also(find.pages_on(word))
  end
end

---@param subject any a name, a function or an object; nil asks for an overview
---@return string text for the standard output
---@return boolean found
return function(subject)
  local screen = Screen.new(colour.painter(io.stdout), math.min(system.terminal_width(io.stdout), WIDEST))
  local found = true
  if subject == nil or subject == "gpu" or rawequal(subject, package.loaded.gpu) then
    screen:show_overview()
  elseif type(subject) == "string" then
    found = show(screen, subject)
    if not found then
      show_near_misses(screen, subject)
    end
  elseif not show(screen, find.name_of(subject) or "?") then
    found = false
    screen:wrap(("This %s is not one of gpulua's own. help() lists those."):format(type(subject)))
  end
  return table.concat(screen.lines, "\n"), found
end
