--- A Python file or source, as this process knows it. Making one only reads it, so a process that merely
--- passes it on, or compiles a sweep's kernels, starts no Python and imports no PyTorch.
local compiled = require "gpu.kernel.compiled"
local description = require "gpu.kernel.description"
local imports = require "gpu.python.imports"
local interpreter = require "gpu.python.interpreter"
local native = require "gpu.native"
local options = require "gpu.options"
local source = require "gpu.kernel.source"
local system = require "gpu.system"
local tables = require "gpu.tables"

---@class gpu.python.Unit
---@field name string for messages
---@field files string[] its own, and those beside it that it imports
---@field fingerprint string a hash of their text and of the options
---@field private spec table what the bridge's `load` takes
local Unit = {}
Unit.__index = Unit

local RULES = {
  file = {type = "string"},
  source = {type = "string"},
  arrays = {choices = {"torch", "cupy", "numpy"}},
}

--- The modules that this process has run. One that is made again gets the same, variables and all.
local loaded = {}

--- The library whose arrays each of those gets.
local arrays_of = {}

--- Takes off the indentation that all lines share, as those of a long string in Lua do.
local function dedented(text)
  local margin
  for indent in ("\n" .. text):gmatch("\n([ \t]*)[^%s#]") do
    margin = margin and #margin <= #indent and margin or indent
  end
  return (("\n" .. text):gsub("\n" .. (margin or ""), "\n"):sub(2))
end

--- The libraries whose arrays a file may want, the likeliest first. It gets the first that is installed,
--- since an import may be optional, or in a function that is never called.
local function usual_arrays(libraries)
  local choices = {}
  choices[1] = (libraries.torch or libraries.triton) and "torch" or nil
  choices[#choices + 1] = libraries.cupy and "cupy" or nil
  choices[#choices + 1] = "numpy"
  return choices
end

---@param opts gpu.PythonOptions
---@return gpu.python.Unit
function Unit.new(opts)
  local given = options.check("python", opts, RULES)
  if (given.file == nil) == (given.source == nil) then
    options.fail("python: give either 'file' or 'source'")
  end
  given.file = given.file and description.locate_file("python", given.file)
  local name = given.file and given.file:match("[^/]*$") or "the source"
  local folder = given.file and system.parent(given.file)
  local text = source.clean("python", given.source or source.read("python", given.file), name)
  text = given.source and dedented(text) or text
  local libraries, neighbours = imports.follow(text, folder)
  local choices = given.arrays and {given.arrays} or usual_arrays(libraries)
  local arrays = choices[1]
  local inputs, files, origins = {arrays, text}, {given.file}, {}
  for _, neighbour in ipairs(neighbours) do
    table.insert(inputs, neighbour.text)
    table.insert(files, neighbour.path)
    origins[neighbour.name] = {neighbour.path, native.digest(neighbour.text)}
  end
  local fingerprint = native.digest(table.concat(inputs, "\0"))
  local key = native.digest(fingerprint .. (given.file or "")):sub(-12)
  libraries = tables.merge(libraries, {[arrays] = true, torch = libraries.triton})
  local spec = {name = "gpulua_" .. key, file = given.file or ("<source %s>"):format(key:sub(-6)),
    text = text, folder = folder, neighbours = origins, arrays = choices, libraries = libraries}
  local self = setmetatable({name = name, files = files, fingerprint = fingerprint, spec = spec}, Unit)
  compiled.register(self, {maker = "gpu.python.unit", spec = given, inputs = inputs})
  return self
end

--- The results of a call to the bridge, or its failure as an error that starts with `subject`.
local function results(subject, returned, ...)
  if not returned then
    local kind, text = ...
    local mark = kind == "unsupported" and "unsupported: " or ""
    native.raise(kind, options.caller_position() .. mark .. subject .. text)
  end
  return ...
end

--- Importing PyTorch takes seconds, so a worker allows as long for this as for a compile.
---@private
---@return userdata module
function Unit:load()
  if not loaded[self.spec.name] then
    native.note_compiling(true)
    local _ <close> = setmetatable({}, {__close = function() native.note_compiling(false) end})
    interpreter.start()
    loaded[self.spec.name], arrays_of[self.spec.name] =
      results("python: " .. self.name, native.python_call("tensors", "load", self.spec))
  end
  return loaded[self.spec.name]
end

--- Returns "function", or "value" and the value. Raises an error if the module has no such name.
---@param name string
---@return "function"|"value" kind
---@return any value
function Unit:get(name)
  local kind, value = results(name, native.python_call("tensors", "get", self:load(), name))
  if kind == "absent" then
    options.fail("python: %s has no %s%s", self.name, options.describe(name), options.suggest(name, value))
  end
  return kind, value
end

--- Calls one of the module's functions.
---@param name string
---@param ... any
---@return any ...
function Unit:call(name, ...)
  if native.is_tracing() then
    options.fail("%s: a reference cannot call Python, whose error is unknown: call it in 'expect'", name)
  end
  local module = self:load()
  local use = arrays_of[self.spec.name] == "numpy" and "host copies" or "tensors"
  return results(name, native.python_call(use, "call", module, name, ...))
end

--- Compiles the module, and runs none of it.
---@param name string
---@return boolean defined false if the module cannot have that name
---@return integer|"kernel"|nil least if it is a plain `def`, the fewest arguments; "kernel" for one of Triton
---@return number? most
function Unit:outline(name)
  interpreter.start()
  return results(self.name, native.python_call("no device", "outline", self.spec, name))
end

for _, method in ipairs {Unit.load, Unit.get, Unit.call, Unit.outline} do
  native.public_names[method] = "python"
end

return Unit
