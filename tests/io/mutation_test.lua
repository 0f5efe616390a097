-- Damages good files at random. Each must then load or be refused by name; under the sanitizers, a stray
-- access, an overflow or a leak on the way fails the test too.
local files = require "io.files"
local support = require "support"

local ROUNDS = 1500
local TOKENS = {"0", "1", "8", "-", ",", "(", ")", "[", "]", "{", "}", "'", '"', "\0", "\xff", "\\u0000",
  "1e9", "4294967296", "9223372036854775807", "576460752303423488", "null", "True"}

local function mutate(text)
  local at = math.random(#text + 1)
  local kind = math.random(5)
  local digits_first, digits_last = text:find("%d+", at)
  if kind == 1 then
    return text:sub(1, at - 1) .. string.char(math.random(0, 255)) .. text:sub(at + 1)
  elseif kind == 2 then
    return text:sub(1, at - 1) .. text:sub(at + math.random(8))
  elseif kind == 3 then
    return text:sub(1, at + math.random(20)) .. text:sub(at)
  elseif kind == 4 and digits_first then
    return text:sub(1, digits_first - 1) .. TOKENS[math.random(#TOKENS)] .. text:sub(digits_last + 1)
  end
  return text:sub(1, at - 1) .. TOKENS[math.random(#TOKENS)] .. text:sub(at)
end

local function bytes_of(data)
  local bytes = 0
  for _, t in pairs(gpu.is_tensor(data) and {data} or data) do
    bytes = bytes + t:numel() * gpu.dtype_info(t.dtype).size
  end
  return bytes
end

--- Most rounds damage the header and then give it its right length, so that they get past the first check.
local function survives(name, header, assemble)
  math.randomseed(1)
  local path, loaded = support.file(name), 0
  for _ = 1, ROUNDS do
    local content = math.random(4) == 1 and mutate(assemble(header)) or assemble(mutate(header))
    local file = assert(io.open(path, "wb"))
    assert(file:write(content) and file:close())
    local ok, result = pcall(gpu.load, path, {device = "cpu"})
    assert(os.remove(path))
    if ok then
      assert(bytes_of(result) < #content, ("%q gave more than it holds"):format(content))
      loaded = loaded + 1
    else
      support.assert_contains(result, "load: " .. path .. ": ")
    end
  end
  assert(loaded > 0 and loaded < ROUNDS / 2, loaded .. " loaded: the damage is not as intended")
end

it(".npy", function()
  survives("x.npy", files.npy_header(">i2", "(2, 3, 4)", "True"), function(header)
    return files.npy(header, ("\1\2"):rep(24), math.random(3))
  end)
end)

it(".safetensors", function()
  local header = ('{"__metadata__":{"k":"v"},%s,%s,%s}'):format(files.entry("a", "F32", "[2,3]", 0, 24),
    files.entry("b", "BOOL", "[5]", 24, 29), files.entry("c", "F64", "[0,7]", 29, 29))
  survives("w.safetensors", header, function(text) return files.safetensors(text, ("\7"):rep(29)) end)
end)
