--- Reads the LuaLS annotations of a source file.
local annotations = {}

---@class gpu.help.Item A parameter, a result or a field.
---@field name string
---@field optional? boolean
---@field type string
---@field text string

---@class gpu.help.Comment A run of `---` lines.
---@field lines string[] as they were written
---@field text string the prose
---@field example string the lines that were indented by four, or ""
---@field params gpu.help.Item[]
---@field returns gpu.help.Item[]
---@field fields gpu.help.Item[]
---@field class? {name: string, parents: string[]}
---@field alias? {name: string, type: string}
---@field subject string the line below it
---@field line integer the number of that line

local DEPTH = {["("] = 1, ["{"] = 1, ["<"] = 1, [")"] = -1, ["}"] = -1, [">"] = -1}

--- A type may hold spaces, as `fun(p: table): number` does. It ends at one that nothing leads on from.
local function split_type(text)
  local depth, quoted = 0, false
  for at, character in text:gmatch("()(.)") do
    quoted = quoted ~= (character == '"')
    depth = depth + (DEPTH[character] or 0)
    if character == " " and depth == 0 and not quoted and not text:find("^[:|]", at - 1)
      and not text:find("^ |", at) then
      return text:sub(1, at - 1), text:sub(at + 1)
    end
  end
  return text, ""
end

local function named_item(text)
  local name, mark, rest = text:match("^([^%s?]+)(%??) (.*)")
  local type, about = split_type(rest)
  return {name = name, optional = mark == "?", type = type, text = about}
end

local TAGS = {}

function TAGS.param(comment, text)
  table.insert(comment.params, named_item(text))
end

function TAGS.field(comment, text)
  if not text:find("^package ") and not text:find("^private ") then
    table.insert(comment.fields, named_item(text))
  end
end

TAGS["return"] = function(comment, text)
  local type, rest = split_type(text)
  local name, about = rest:match("^(%S*) ?(.*)")
  table.insert(comment.returns, {name = name, type = type, text = about})
end

function TAGS.class(comment, text)
  local name, rest = text:match("^([%w_.]+)(.*)")
  comment.class = {name = name, parents = {}}
  while rest:find("^[:,] ") do
    local parent, after = rest:match("^. ([%w_.]+)(.*)")
    comment.class.parents[#comment.class.parents + 1], rest = parent, after
  end
  comment.text = (comment.text .. rest):match("^%s*(.*)")
end

function TAGS.alias(comment, text)
  local name, type = text:match("^(%S+)[ |]*(.*)")
  comment.alias = {name = name, type = type:gsub(" | ", "|")}
end

local function read_comment(lines)
  local prose, example, tags = {}, {}, {}
  for _, line in ipairs(lines) do
    if line:find("^%-%-%-@") then
      tags[#tags + 1] = line:sub(5)
    elseif #tags > 0 then
      tags[#tags] = tags[#tags] .. " " .. line:match("^%-%-%-%s*(.*)")
    else
      local code = line:match("^%-%-%-     (.*)")
      table.insert(code and example or prose, code or line:sub(5))
    end
  end
  local comment = {lines = lines, params = {}, returns = {}, fields = {},
    text = table.concat(prose, " "):match("^(.-)%s*$"), example = table.concat(example, "\n")}
  for _, tag in ipairs(tags) do
    local name, text = tag:match("^(%a+) *(.*)")
    if TAGS[name] then
      TAGS[name](comment, text)
    end
  end
  return comment
end

--- The comments that start in the first column, in order. A function with none gets an empty one.
---@param source string
---@return gpu.help.Comment[]
function annotations.read(source)
  local comments, lines, number = {}, {}, 0
  for line in (source .. "\n"):gmatch("(.-)\n") do
    number = number + 1
    if line:find("^%-%-%-") then
      lines[#lines + 1] = line
    elseif #lines > 0 or line:find("^function ") then
      local comment = read_comment(lines)
      comment.subject, comment.line = line, number
      comments[#comments + 1], lines = comment, {}
    end
  end
  return comments
end

return annotations
