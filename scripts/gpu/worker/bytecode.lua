--- Reads Lua 5.4's compiled functions, as ldump.c writes them: which globals one reads, and what its code is
--- apart from where it stands in its file.
local bytecode = {}

local HEADER_BYTES = 32 -- with the count of upvalues that follows the header
local LOADI, GETUPVAL, GETTABUP, GETTABLE, GETI = 1, 9, 11, 12, 13
local LOADI_BIAS = 65535
local INTEGER, FLOAT, SHORT_STRING, LONG_STRING = 3, 19, 4, 20

---@class gpu.worker.Prototype
---@field code string the instructions
---@field strings table<integer, string> the constants that are strings, by number from 0
---@field upvalues string three bytes each: whether it is a local of the parent, its index, its kind
---@field children gpu.worker.Prototype[]
---@field identity string all of the above, and the other constants

local function reader(dump)
  local position = HEADER_BYTES + 1
  local read = {}
  function read.bytes(count)
    position = position + count
    return dump:sub(position - count, position - 1)
  end
  function read.size() -- seven bits a byte, the highest first; the last byte has its top bit set
    local value = 0
    repeat
      local byte = read.bytes(1):byte()
      value = value << 7 | byte & 0x7f
    until byte >= 0x80
    return value
  end
  function read.string()
    return read.bytes(math.max(read.size() - 1, 0))
  end
  return read
end

--- Reads a stripped prototype, which still has its first and last line numbers.
local function read_prototype(read)
  read.string()
  read.size()
  read.size()
  local parts = {read.bytes(3)}
  local prototype = {code = read.bytes(4 * read.size()), strings = {}, children = {}}
  for i = 0, read.size() - 1 do
    local tag, value = read.bytes(1):byte(), ""
    if tag == SHORT_STRING or tag == LONG_STRING then
      value = read.string()
      prototype.strings[i] = value
    elseif tag == INTEGER or tag == FLOAT then
      value = read.bytes(8)
    end
    parts[#parts + 1] = string.pack("Bs4", tag, value)
  end
  prototype.upvalues = read.bytes(3 * read.size())
  for i = 1, read.size() do
    prototype.children[i] = read_prototype(read)
    parts[#parts + 1] = prototype.children[i].identity
  end
  read.bytes(4) -- the four empty lists of debug information
  prototype.identity = string.pack("s4s4s4", prototype.code, prototype.upvalues, table.concat(parts))
  return prototype
end

--- Parses a Lua function.
---@param fn function
---@return gpu.worker.Prototype
function bytecode.read(fn)
  return read_prototype(reader(string.dump(fn, true)))
end

--- Every string constant of a function and of those inside it.
---@param prototype gpu.worker.Prototype
---@param found? table<string, true>
---@return table<string, true>
function bytecode.strings(prototype, found)
  found = found or {}
  for _, text in pairs(prototype.strings) do
    found[text] = true
  end
  for _, child in ipairs(prototype.children) do
    bytecode.strings(child, found)
  end
  return found
end

--- What a function, or any inside it, reads from the table in one of its upvalues.
---@param prototype gpu.worker.Prototype
---@param upvalue integer from 0
---@param found? table<string, true>
---@return table<string, true> fields those that it names, as in `t.name`
---@return boolean escapes whether it also has the table itself in hand, and so may read any field
function bytecode.fields(prototype, upvalue, found)
  local escapes = false
  found = found or {}
  for position = 1, #prototype.code, 4 do
    local instruction = string.unpack("I4", prototype.code, position)
    local opcode, source, constant = instruction & 0x7f, instruction >> 16 & 0xff, instruction >> 24
    if source == upvalue and opcode == GETTABUP then
      found[prototype.strings[constant]] = true
    end
    escapes = escapes or source == upvalue and opcode == GETUPVAL
  end
  for _, child in ipairs(prototype.children) do
    for i = 0, #child.upvalues // 3 - 1 do
      local is_local, index = child.upvalues:byte(3 * i + 1, 3 * i + 2)
      if is_local == 0 and index == upvalue then
        escapes = select(2, bytecode.fields(child, i, found)) or escapes
      end
    end
  end
  return found, escapes
end

--- The small integers that a function spells out as indices, as in `t[0]` and `t[-1]`.
---@param prototype gpu.worker.Prototype
---@return table<integer, true>
function bytecode.indices(prototype)
  local found, previous = {}, 0
  for position = 1, #prototype.code, 4 do
    local instruction = string.unpack("I4", prototype.code, position)
    local opcode, key = instruction & 0x7f, instruction >> 24
    if opcode == GETI then
      found[key] = true
    elseif opcode == GETTABLE and previous & 0x7f == LOADI and previous >> 7 & 0xff == key then
      found[(previous >> 15) - LOADI_BIAS] = true
    end
    previous = instruction
  end
  return found
end

return bytecode
