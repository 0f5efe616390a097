--- What is known of the catalogue without loading a problem. The problem NAME is the module
--- gpu/problems/NAME.lua, whose first comment has its statement and then, indented, its tensors as C arrays.
local binary = require "gpu.binary"
local native = require "gpu.native"
local options = require "gpu.options"

local index = {}

local FLOATS = {"f16", "bf16", "f32", "f64"}

--- The problems' names, in alphabetical order.
---@return string[]
function index.names()
  local names = {}
  for _, path in ipairs(binary.files()) do
    names[#names + 1] = path:match("^gpu/problems/([%w_]+)%.lua$")
  end
  table.sort(names)
  return names
end

---@class gpu.catalogue.Entry
---@field statement string
---@field summary string the statement up to its first colon or full stop
---@field shapes table<string, string> by tensor, such as "[rows][cols]"

--- What a problem's file says of it; nil if there is no such problem.
---@param name string
---@return gpu.catalogue.Entry?
function index.entry(name)
  local source = binary.read(("gpu/problems/%s.lua"):format(name))
  if not source then
    return nil
  end
  local comment = require("gpu.help.annotations").read(source)[1]
  local entry = {statement = comment.text, summary = (comment.text .. " "):match("^(.-)[:.] "), shapes = {}}
  for tensor, shape in (comment.example .. ","):gmatch("([%w_]+)(%[.-%]),") do
    entry.shapes[tensor] = shape
  end
  return entry
end

--- What is wrong with a command's --dtype for one of the problems, if anything.
---@param problem gpu.Problem
---@param dtype string
---@return string?
function index.dtype_mistake(problem, dtype)
  local dtypes = native.dtype_info(problem.dtype).kind == "float" and FLOATS or {problem.dtype}
  for _, each in ipairs(dtypes) do
    if each == dtype then
      return nil
    end
  end
  return ("--dtype for %s must be %s%s, got %s"):format(problem.name, #dtypes > 1 and "one of " or "",
    table.concat(dtypes, ", "), options.describe(dtype))
end

return index
