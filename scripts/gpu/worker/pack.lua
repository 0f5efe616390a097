--- Turns a value into bytes, with everything that it reaches: either for gpu.worker.unpack to build it again
--- in another process, or to tell whether it is the same as on another day.
---
--- A value is a letter and what that letter needs. Tables and functions are numbered as they first appear,
--- and so are upvalues, which keeps cycles and sharing.
local bytecode = require "gpu.worker.bytecode"
local compiled = require "gpu.kernel.compiled"
local kernel = require "gpu.kernel"
local names = require "gpu.worker.names"
local native = require "gpu.native"
local options = require "gpu.options"
local tables = require "gpu.tables"

local pack = {}

---@class gpu.worker.Packer
---@field caller string
---@field identity boolean leave out line numbers, and put in what the names of modules and kernels stand for
---@field lenient? boolean write only the type of what cannot travel
---@field parts string[]
---@field numbers table<any, integer> of tables, functions, kernels and upvalues
---@field count integer
---@field modules table<any, string>
---@field members? table<any, string[]>
---@field described table<string, true> the modules whose code has been written
---@field owner? string the field of the outermost table that is being written
local Packer = {}
Packer.__index = Packer

function Packer:put(layout, ...)
  self.parts[#self.parts + 1] = string.pack(layout, ...)
end

--- Writes a reference if the thing has a number, and otherwise gives it one.
---@return boolean seen
function Packer:refer(thing)
  if self.numbers[thing] then
    self:put("c1I4", "r", self.numbers[thing])
    return true
  end
  self.count = self.count + 1
  self.numbers[thing] = self.count
  return false
end

function Packer:refuse(value, path)
  local kind = type(value) == "function" and "C function" or type(value) == "thread" and "coroutine"
    or native.is_tensor(value) and "tensor" or io.type(value) and "file" or tostring(value):match("^[^:]*")
  if self.lenient then
    return self:put("c1s4", "?", kind)
  end
  local where = self.owner and path ~= self.owner and ("%s captures"):format(self.owner) or "there is"
  options.fail("%s: %s the %s '%s', which cannot be sent to a worker process: make it %s", self.caller, where,
    kind, path, self.caller == "sweep" and "in setup" or "inside the function")
end

--- The code of a module's file, and of the modules that it names.
function Packer:module_code(name)
  local file = not self.described[name] and package.searchpath(name, package.path)
  self.described[name] = true
  local chunk = file and loadfile(file)
  if chunk then
    local prototype = bytecode.read(chunk)
    self:put("s4", prototype.identity)
    self:required_code(prototype)
  end
end

function Packer:required_code(prototype)
  local strings = bytecode.strings(prototype)
  for _, text in ipairs(strings.require and tables.sorted_keys(strings) or {}) do
    if text:find("^[%w_./-]+$") then
      self:module_code(text)
    end
  end
end

function Packer:table(value, path)
  local length, keys = tables.raw_keys(value)
  self:put("c1I4I4", "t", length, #keys)
  for i = 1, length do
    self:value(rawget(value, i), path, i)
  end
  for _, key in ipairs(keys) do
    self.owner = path == "" and tostring(key) or self.owner
    self:value(key, path)
    self:value(rawget(value, key), path, key)
  end
  self:value((self.identity and tables.metatable or debug.getmetatable)(value), path)
end

--- Writes just the fields that a function reads from the table in an upvalue, if that is all it does with it.
--- So one that reads `args.dtype` is the same whatever `args.sizes` is.
---@return boolean written
function Packer:fields_read(prototype, upvalue, value, path)
  if type(value) ~= "table" or self.modules[value] or compiled.is(value) then
    return false
  end
  local fields, escapes = bytecode.fields(prototype, upvalue)
  for field in pairs(fields) do
    escapes = escapes or rawget(value, field) == nil and tables.metatable(value) ~= nil
  end
  for _, field in ipairs(escapes and {} or tables.sorted_keys(fields)) do
    self:value(rawget(value, field), path, field)
  end
  return not escapes
end

--- Adds the globals that a function may read through one upvalue. If it has their table in hand, any of its
--- strings may be a name.
local function add_globals(globals, prototype, upvalue)
  local _, escapes = bytecode.fields(prototype, upvalue, globals)
  if escapes or globals._G then
    bytecode.strings(prototype, globals)
  end
end

function Packer:closure(fn)
  local prototype, globals = bytecode.read(fn), {}
  self:put("c1s4", "f", self.identity and prototype.identity or string.dump(fn))
  for i = 1, debug.getinfo(fn, "u").nups do
    local name, value = debug.getupvalue(fn, i)
    if name == "_ENV" or rawequal(value, _G) then
      add_globals(globals, prototype, i - 1)
    end
    local written = self.identity and self:fields_read(prototype, i - 1, value, name)
    -- Each chunk has its own upvalue for the globals, and whether two share one makes no difference.
    if not written and not self:refer(rawequal(value, _G) and {} or debug.upvalueid(fn, i)) then
      self:put("c1", "u")
      self:value(value, name)
    end
  end
  for _, name in ipairs(tables.sorted_keys(globals)) do
    if rawget(_G, name) ~= nil then
      self:value(name, name)
      self:value(rawget(_G, name), name)
    end
  end
  self:put("c1", "0")
  if self.identity then
    self:required_code(prototype)
  end
end

--- A kernel, a host function or a unit of Python.
function Packer:kernel(value, path)
  if kernel.has_constants(value) and not self.lenient then
    options.fail("%s: the constants of the kernel '%s' cannot be sent to a worker process: set them %s",
      self.caller, path, self.caller == "sweep" and "in prepare" or "inside the function")
  end
  self:put("c1s4", "k", value.fingerprint)
  if not self.identity then
    self:value(compiled.recipe(value), path)
  end
end

--- Writes the name of a value, if it has one that another process knows.
---@return boolean written
function Packer:by_name(value)
  local module, member = self.modules[value], nil
  if not module and type(value) ~= "table" then
    self.members = self.members or names.members()
    module, member = table.unpack(self.members[value] or {})
  end
  if module then
    self:put("c1s4s4", "m", module, member or "")
    if self.identity then
      self:module_code(module)
    end
    return true
  end
  local native_type = type(value) == "table" and names.of_type(value)
  if native_type then
    self:put("c1s4", "y", native_type)
  end
  return native_type and true or false
end

local function extend(path, key)
  if key == nil then
    return path
  elseif type(key) == "string" then
    return path == "" and key or path .. "." .. key
  end
  return ("%s[%s]"):format(path, tostring(key))
end

--- Writes any value. It is called `path` in errors, or is under `key` in the table that is.
function Packer:value(value, path, key)
  local kind = math.type(value) or type(value)
  if kind == "nil" or kind == "boolean" then
    self:put("c1", value == nil and "0" or value and "+" or "-")
  elseif kind == "integer" then
    self:put("c1j", "i", value)
  elseif kind == "float" then
    self:put("c1n", "n", value)
  elseif kind == "string" then
    self:put("c1s4", "s", value)
  elseif self:by_name(value) or self:refer(value) then
    return
  elseif compiled.is(value) then
    self:kernel(value, extend(path, key))
  elseif kind == "table" then
    self:table(value, extend(path, key))
  elseif kind == "function" and debug.getinfo(value, "S").what ~= "C" then
    self:closure(value)
  else
    self:refuse(value, extend(path, key))
  end
end

local function write(value, settings)
  settings.parts, settings.numbers, settings.described = {}, {}, {}
  settings.count, settings.modules = 0, names.modules()
  setmetatable(settings, Packer):value(value, "")
  return table.concat(settings.parts)
end

--- The bytes from which another process can build a copy of `value`. Raises if it reaches a tensor, or
--- anything else that cannot be copied.
---@param caller string the public function, for errors
---@param value any
---@return string
function pack.bytes(caller, value)
  return write(value, {caller = caller, identity = false})
end

--- A short text that changes when `value`, or anything that it reaches, does. Moving code or editing its
--- comments is no change.
---@param caller string the public function, for errors
---@param value any
---@param lenient? boolean count a tensor or the like by its type alone, and do not raise
---@return string
function pack.digest(caller, value, lenient)
  return native.digest(write(value, {caller = caller, identity = true, lenient = lenient}))
end

return pack
