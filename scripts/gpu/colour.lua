--- Colour for terminals.
local system = require "gpu.system"

local colour = {}

local CODES = {bold = 1, faint = 2, red = 31, green = 32, yellow = 33, cyan = 36}
local CONSTANTS = {["nil"] = true, ["true"] = true, ["false"] = true, inf = true, nan = true}

---@alias gpu.Paint fun(style: "bold"|"faint"|"red"|"green"|"yellow"|"cyan", text: string): string

---@type gpu.Paint
local function paint(style, text)
  return ("\27[%dm"):format(CODES[style]) .. text .. "\27[0m"
end

---@type gpu.Paint
local function leave_plain(_, text)
  return text
end

--- What colours text for this file. It leaves it plain unless the file is a terminal and NO_COLOR is not set.
---@param file file*
---@return gpu.Paint
function colour.painter(file)
  local unwanted = (os.getenv("NO_COLOR") or "") ~= "" or os.getenv("TERM") == "dumb"
  return system.is_terminal(file) and not unwanted and paint or leave_plain
end

--- The next token of Lua source, and its style if it has one.
local function token_at(code, at)
  local comment = code:match("^%-%-[^\n]*", at)
  if comment then
    return comment, "faint"
  elseif code:find('^"', at) then
    local last = at + 1
    while code:find('^[^"\n]', last) do
      last = last + (code:find("^\\", last) and 2 or 1)
    end
    return code:sub(at, last), "green"
  end
  local word = code:match("^%d[%w.]*e[-+]%d+", at) or code:match("^%d[%w.]*", at) or code:match("^[%w_]+", at)
  return word or code:sub(at, at), word and (word:find("^%d") or CONSTANTS[word]) and "yellow" or nil
end

--- Lua source with its strings, numbers and comments coloured.
---@param painter gpu.Paint
---@param code string
---@return string
function colour.source(painter, code)
  local pieces, at = {}, 1
  while at <= #code do
    local token, style = token_at(code, at)
    pieces[#pieces + 1] = style and painter(style, token) or token
    at = at + #token
  end
  return table.concat(pieces)
end

return colour
