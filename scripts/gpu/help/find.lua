--- Finds what a question to `help` is about.
local api = require "gpu.help.api"
local binary = require "gpu.binary"

local MOST_PAGES = 3

local find = {}

--- "sum" of "Tensor:sum", of "t:sum" and of "gpu.reference.sum".
---@param name string
---@return string
function find.last_word(name)
  return name:match("[^.:]*$")
end

local function literally(text)
  return (text:gsub("[^%w\128-\255]", "%%%0"))
end

local function those(list, test)
  local kept = {}
  for _, item in ipairs(list) do
    kept[#kept + 1] = test(item) and item or nil
  end
  return kept
end

--- The names of the manual's pages, such as "timing.md".
---@return string[]
function find.pages()
  local pages = {}
  for _, path in ipairs(binary.files()) do
    pages[#pages + 1] = path:match("^gpu/docs/(.*)")
  end
  return pages
end

--- The pages that say most about a text. One that is named after it comes first.
---@param text string
---@return string[]
function find.pages_on(text)
  local counts = {}
  local pages = those(find.pages(), function(page)
    counts[page] = select(2, assert(binary.read("gpu/docs/" .. page)):gsub(literally(text), ""))
    counts[page] = page == find.last_word(text) .. ".md" and math.maxinteger or counts[page]
    return counts[page] > 0
  end)
  table.sort(pages, function(a, b) return counts[a] > counts[b] or counts[a] == counts[b] and a < b end)
  return {table.unpack(pages, 1, math.min(#pages, MOST_PAGES))}
end

--- The functions whose names end in this word, the methods first.
---@param word string
---@return gpu.help.Function[]
function find.namesakes(word)
  local methods = those(api.functions, function(fn) return fn.name:match(":(.*)") == word end)
  local others = those(api.functions, function(fn) return fn.name:match("^gpu.*%.(.*)") == word end)
  return table.move(others, 1, #others, #methods + 1, methods)
end

--- The functions of a table such as "gpu.init".
---@param name string
---@return gpu.help.Function[]
function find.members(name)
  return those(api.functions, function(fn) return fn.name:match("^(.*)%.") == name end)
end

--- The function or the type with this name, which may leave out "gpu.".
---@param name string
---@return gpu.help.Function? fn
---@return gpu.help.Type? type
function find.named(name)
  local function has_name(entry)
    return entry.name == name or entry.name == "gpu." .. name or "gpu." .. entry.name == name
  end
  return those(api.functions, has_name)[1], those(api.types, has_name)[1]
end

--- The public name of a function or a table of the library, or that of an object's type.
---@param value any
---@return string?
function find.name_of(value)
  if type(value) ~= "function" then
    local member = type(value) == "table" and select(2, next(value))
    return rawget(debug.getmetatable(value) or {}, "__name")
      or type(member) == "function" and (find.name_of(member) or ""):match("^(gpu%.[%w_]+)%.") or nil
  end
  local fn = those(api.functions, function(fn) return fn.value == value end)[1] or api.comment_of(value)
  if not (fn and fn.name) then
    -- A native function with no public name of its own may be a method of a class that is written in Lua.
    fn = those(find.namesakes(api.native_name(value) or ""), function(method) return not method.value end)[1]
  end
  return fn and fn.name
end

--- A function's example: its own, or else the shortest that calls it.
---@param fn gpu.help.Function
---@return string?
function find.example(fn)
  if fn.example ~= "" then
    return fn.example
  end
  local class_name, method = fn.name:match("^(.*)(:.*)")
  local class = class_name and select(2, find.named(class_name))
  local call, best = (method or ("%f[%w]" .. literally(fn.name))) .. ' ?[({"]', nil
  for _, other in ipairs(class and {class, table.unpack(class.methods)} or api.functions) do
    if other.example:find(call) and (not best or #other.example < #best) then
      best = other.example
    end
  end
  return best
end

--- The fields and options with this name, each under that of its type too.
---@param word string
---@return gpu.help.Item[]
function find.fields(word)
  local found = those(api.constants, function(constant) return constant.name == word end)
  for _, type in ipairs(api.types) do
    for _, field in ipairs(those(type.fields, function(field) return field.name == word end)) do
      local name = type.name:match("^gpu%.(.*)") .. "." .. word
      found[#found + 1] = {name = name, type = field.type, text = field.text}
    end
  end
  return found
end

--- The functions and types whose names or descriptions hold a text, in either case.
---@param text string
---@return (gpu.help.Function|gpu.help.Type)[]
function find.mentions(text)
  local function mentions(entry)
    return (entry.name .. " " .. entry.text):lower():find(text:lower(), 1, true)
  end
  local functions, types = those(api.functions, mentions), those(api.types, mentions)
  return table.move(types, 1, #types, #functions + 1, functions)
end

return find
