--- The public API: all that is in the table `gpu`, the types that those functions name, and their methods,
--- each joined to its annotations. `help`, docs/reference.md and the editors' stubs are three views of it.
local annotations = require "gpu.help.annotations"
local binary = require "gpu.binary"
local catalogue = require "gpu.catalogue.index"
local gpu = require "gpu"
local native = require "gpu.native"
local suite = require "gpu.test.suite"
local tables = require "gpu.tables"

---@class gpu.help.Function: gpu.help.Comment
---@field name string "gpu.gemm" or "Tensor:sum"
---@field path string of its file, inside the binary
---@field value? function

---@class gpu.help.Type
---@field name string
---@field text string
---@field example string
---@field alias? string what it stands for, if it is no class
---@field parents string[]
---@field fields gpu.help.Item[] its own
---@field methods gpu.help.Function[]
---@field lines string[] its annotations, as they were written

local api = {
  ---@type {title: string, functions: gpu.help.Function[]}[] as gpu/init.lua groups them
  sections = {},
  ---@type gpu.help.Function[] those of the sections, and then the methods
  functions = {},
  ---@type gpu.help.Item[] what `gpu` holds beside functions
  constants = {},
  ---@type gpu.help.Type[] by name
  types = {},
}

-- Of the whole library, public or not. A comment's place is "@path:line", or "native.name" for C.
local types, comments = {}, {}

--- A class may be declared in several files, each with some of its methods.
local function declare(comment)
  local name = (comment.class or comment.alias).name
  local type = types[name] or {name = name, text = "", example = "", fields = {}, methods = {}, lines = {}}
  types[name] = type
  if #comment.lines > #type.lines then
    type.text, type.example, type.lines = comment.text, comment.example, comment.lines
    type.parents, type.alias = comment.class and comment.class.parents or {}, (comment.alias or {}).type
  end
  table.move(comment.fields, 1, #comment.fields, #type.fields + 1, type.fields)
  return type
end

local function read_file(path)
  local classes = {} -- by the variable that holds their methods
  for _, comment in ipairs(annotations.read(assert(binary.read(path)))) do
    ---@cast comment gpu.help.Function
    comment.path = path
    local native_place = comment.subject:match("^function (native%.[%w_]+)")
    comments[native_place or ("@%s:%d"):format(path, comment.line)] = comment
    local variable, method = comment.subject:match("^function ([%w_]+):(%a[%w_]*)")
    if comment.class or comment.alias then
      classes[comment.subject:match("^local ([%w_]+)") or ""] = declare(comment)
    elseif classes[variable] then
      local class = classes[variable]
      local metatable = debug.getregistry()[class.name] or {}
      comment.name = class.name:gsub("^gpu%.", "") .. ":" .. method
      comment.value = (metatable.__methods or metatable)[method]
      table.insert(class.methods, comment)
    end
  end
end

--- The name under which the native module has a value, if it does.
---@param value any
---@return string?
function api.native_name(value)
  for name, candidate in pairs(native) do
    if candidate == value then
      return name
    end
  end
end

--- The annotations of any function of the library that has some.
---@param fn function
---@return gpu.help.Function?
function api.comment_of(fn)
  local info = debug.getinfo(fn, "S")
  return comments[info.what == "C" and "native." .. (api.native_name(fn) or "")
    or info.source .. ":" .. info.linedefined]
end

local function add_member(section, name, value)
  if type(value) == "function" then
    local comment = api.comment_of(value) or error(name .. " has no doc comment")
    comment.name, comment.value = name, value
    table.insert(section.functions, comment)
    table.insert(api.functions, comment)
  elseif value == gpu.problems then
    table.insert(api.constants, {name = "problems", type = "gpu.Problems", text = "the catalogue"})
  elseif api.native_name(value) then
    for _, field in ipairs(types["gpu.native"].fields) do
      if field.name == api.native_name(value) then
        table.insert(api.constants, field)
      end
    end
  else
    for _, key in ipairs(tables.sorted_keys(value)) do
      add_member(section, name .. "." .. key, value[key])
    end
  end
end

--- The public types that some items name, in order.
---@param items {type: string}[]
---@return gpu.help.Type[]
function api.types_of(items)
  local named = {}
  for _, item in ipairs(items) do
    for name in item.type:gmatch("gpu%.[%w_.]+") do
      named[#named + 1] = types[name] or error(name .. " is not declared")
    end
  end
  return named
end

--- The fields of a class, and then those that it inherits.
---@param class gpu.help.Type
---@return gpu.help.Item[]
function api.fields_of(class)
  local fields = {table.unpack(class.fields)}
  for _, parent in ipairs(class.parents) do
    local inherited = api.fields_of(types[parent])
    table.move(inherited, 1, #inherited, #fields + 1, fields)
  end
  return fields
end

--- A call as a manual spells it: "gpu.gemm(a, b [, opts])".
---@param fn gpu.help.Function
---@return string
function api.signature(fn)
  local list, closers = "", ""
  for i, param in ipairs(fn.params) do
    local separator = i > 1 and ", " or ""
    if param.optional then
      separator, closers = i > 1 and " [, " or "[", closers .. "]"
    end
    list = list .. separator .. param.name
  end
  return ("%s(%s%s)"):format(fn.name, list, closers)
end

local public = {}

local function publish(items)
  for _, type in ipairs(api.types_of(items)) do
    if not public[type.name] then
      public[type.name] = type
      publish(type.fields)
      publish({{type = type.alias or table.concat(type.parents, " ")}})
      for _, method in ipairs(type.methods) do
        publish(method.params)
        publish(method.returns)
      end
    end
  end
end

for _, path in ipairs(binary.files()) do
  if path:find("^gpu/.*%.lua$") then
    read_file(path)
  end
end
for _, name in ipairs(catalogue.names()) do
  local class, text = types["gpu.Problems"], assert(catalogue.entry(name)).statement
  table.insert(class.fields, {name = name, type = "gpu.Problem", text = text})
  table.insert(class.lines, ("---@field %s gpu.Problem %s"):format(name, text))
end
for line in assert(binary.read("gpu/init.lua")):gmatch("\n  ([^\n]+)") do
  local title, key = line:match("^%-%- (.*)"), line:match("^([%w_]+) =")
  if title then
    table.insert(api.sections, {title = title, functions = {}})
  elseif key then
    add_member(api.sections[#api.sections], "gpu." .. key, gpu[key])
  end
end
table.insert(api.sections, {title = "Globals in test files", functions = {}})
for _, name in ipairs(tables.sorted_keys(suite.globals)) do
  add_member(api.sections[#api.sections], name, suite.globals[name])
end
for _, fn in ipairs(api.functions) do
  publish(fn.params)
  publish(fn.returns)
end
publish(api.constants)
for i, name in ipairs(tables.sorted_keys(public)) do
  api.types[i] = public[name]
  table.move(public[name].methods, 1, #public[name].methods, #api.functions + 1, api.functions)
end

return api
