--- Builds files byte by byte, so that the readers are not tested against our own writers alone.
local support = require "support"

local files = {}

--- A .npy file of this major version.
function files.npy(header, data, version)
  version = version or 1
  return "\x93NUMPY" .. string.pack(version == 1 and "<BBs2" or "<BBs4", version, 0, header .. "\n") .. data
end

function files.npy_header(descr, shape, fortran_order)
  local template = "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }"
  return template:format(descr, fortran_order or "False", shape)
end

function files.safetensors(header, data)
  return string.pack("<s8", header) .. data
end

--- One tensor's member of a .safetensors header.
function files.entry(name, dtype, shape, first, last)
  return ('"%s":{"dtype":"%s","shape":%s,"data_offsets":[%s,%s]}'):format(name, dtype, shape, first, last)
end

--- Numbers in one of `string.pack`'s formats, such as ">f".
function files.pack(format, ...)
  return string.pack(format:rep(select("#", ...)), ...)
end

local BITS = {"u8", "u16", [4] = "u32", [8] = "u64"}

--- Every bit pattern can come up, NaNs with payloads too.
function files.random_tensor(shape, dtype)
  if dtype == "bool" then
    return gpu.empty(shape, {dtype = dtype}):bernoulli()
  end
  local size = gpu.dtype_info(dtype).size
  return gpu.randint(math.mininteger, math.maxinteger, shape):to(BITS[size]):bitcast(dtype)
end

function files.assert_same_bits(got, want)
  support.assert_equal({got.dtype, got.shape}, {want.dtype, want.shape})
  local bits = BITS[gpu.dtype_info(want.dtype).size]
  local differ <close> = got:bitcast(bits):ne(want:bitcast(bits):to(got.device))
  assert(differ:numel() == 0 or not differ:max():item(), "the bits differ")
end

--- Fails unless loading is refused, in words that name the file and hold `text`, with no tensor allocated.
function files.assert_refused(name, content, text)
  local path = support.file(name, content)
  collectgarbage("stop")
  local before = gpu.memory().used
  local loaded, message = pcall(gpu.load, path)
  local after = gpu.memory().used
  collectgarbage("restart")
  assert(not loaded, "it loaded, and should have said: " .. text)
  support.assert_contains(message, "load: " .. path .. ": ")
  support.assert_contains(message, text)
  assert(after == before, "a tensor was allocated")
end

return files
