-- Loading the .npz files that NumPy writes.
local files = require "io.files"
local python = require "python.python"
local support = require "support"
local tables = require "gpu.tables"

local arrays, folder

before_each(function()
  python.needs_packages()
  if not folder then
    gpu.seed(1)
    arrays = {matrix = gpu.randn {3, 5}, scalar = gpu.tensor(2.5), empty = gpu.empty {0, 3},
      ["a/long one"] = gpu.randint(0, 999, {200000}), mask = gpu.rand {7}:lt(0.5)}
    folder = support.folder()
    gpu.save(folder .. "/arrays.safetensors", arrays)
    python.run("archives.py", folder)
  end
end)

for _, name in ipairs {"stored", "compressed", "zip64"} do
  it("loads " .. name, function()
    local loaded = gpu.load(("%s/%s.npz"):format(folder, name))
    support.assert_equal(tables.sorted_keys(loaded), tables.sorted_keys(arrays))
    for key, t in pairs(arrays) do
      files.assert_same_bits(loaded[key], t)
    end
  end)
end

it("loads by name, past arrays that tensors cannot hold", function()
  local path = folder .. "/mixed.npz"
  gpu.assert_error(function() gpu.load(path) end, "tensor 'note': its dtype is '<U4'")
  files.assert_same_bits(gpu.load(path, {names = {"matrix"}}).matrix, arrays.matrix)
  support.assert_equal(gpu.load(folder .. "/none.npz"), {})
end)

it("refuses another kind of file, and saving", function()
  files.assert_refused("x.npz", "text", "not a zip archive")
  gpu.assert_error(function() gpu.save(folder .. "/x.npz", arrays) end, "only loaded")
end)

it("is right or refuses, whichever byte is damaged or cut", function()
  local whole, path, refused = support.read(folder .. "/small.npz"), support.file("bad.npz"), 0
  for at = 1, #whole do
    local damaged = whole:sub(1, at - 1) .. string.char(whole:byte(at) ~ 0x88) .. whole:sub(at + 1)
    for _, content in ipairs {damaged, whole:sub(1, at - 1)} do
      local file = assert(io.open(path, "wb"))
      assert(file:write(content) and file:close())
      local ok, result = pcall(gpu.load, path, {names = {"matrix", "scalar"}})
      assert(os.remove(path))
      if ok then
        files.assert_same_bits(result.matrix, arrays.matrix)
        files.assert_same_bits(result.scalar, arrays.scalar)
      else
        support.assert_contains(result, "load: " .. path .. ": ")
        refused = refused + 1
      end
    end
  end
  assert(refused > 1.5 * #whole, refused)
end)
