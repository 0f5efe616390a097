--- Builds the value that gpu.worker.pack wrote. The globals that its functions name are set on the way.
local compiled = require "gpu.kernel.compiled"

---@class gpu.worker.Unpacker
---@field bytes string
---@field position integer
---@field things any[] tables, functions, kernels and upvalues, by number
---@field count integer
local Unpacker = {}
Unpacker.__index = Unpacker

function Unpacker:take(layout)
  local value
  value, self.position = string.unpack(layout, self.bytes, self.position)
  return value
end

function Unpacker:number(thing)
  self.count = self.count + 1
  self.things[self.count] = thing
  return thing
end

local function constant(value)
  return function()
    return value
  end
end

local function scalar(layout)
  return function(self)
    return self:take(layout)
  end
end

local READERS = {
  ["0"] = constant(nil),
  ["+"] = constant(true),
  ["-"] = constant(false),
  i = scalar("j"),
  n = scalar("n"),
  s = scalar("s4"),
}

function READERS:r()
  return self.things[self:take("I4")]
end

function READERS:m()
  local module, member = require(self:take("s4")), self:take("s4")
  return member == "" and module or module[member]
end

function READERS:y()
  return debug.getregistry()[self:take("s4")]
end

function READERS:k()
  self:number(false) -- its recipe is numbered after it
  local number, fingerprint = self.count, self:take("s4")
  local made = compiled.make(self:value())
  if made.fingerprint ~= fingerprint then
    local noun, cure = "kernel", "reload it"
    if not made.reload then
      noun, cure = made.signature and "host function" or "Python file", "make it again"
    end
    error(("the %s %s has been edited since it was compiled: %s"):format(noun, made.name, cure), 0)
  end
  self.things[number] = made
  return made
end

function READERS:t()
  local result, length, keys = self:number({}), self:take("I4"), self:take("I4")
  for i = 1, length do
    result[i] = self:value()
  end
  for _ = 1, keys do
    local key = self:value()
    result[key] = self:value()
  end
  return debug.setmetatable(result, self:value())
end

function READERS:f()
  local fn = self:number(assert(load(self:take("s4"), nil, "b")))
  for i = 1, debug.getinfo(fn, "u").nups do
    if self:take("c1") == "r" then
      debug.upvaluejoin(fn, i, table.unpack(READERS.r(self)))
    else
      self:number({fn, i})
      debug.setupvalue(fn, i, self:value())
    end
  end
  for name in self.value, self do
    rawset(_G, name, self:value())
  end
  return fn
end

function Unpacker:value()
  return (READERS[self:take("c1")](self))
end

---@param bytes string
---@return any
return function(bytes)
  return setmetatable({bytes = bytes, position = 1, things = {}, count = 0}, Unpacker):value()
end
